"""The rows of an engine's table that a call reads."""

from __future__ import annotations

from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from pgdep.engines.sessions import Session
from pgdep.errors import BadInput


class Table:
    """A table or view, under a filter."""

    def __init__(self, session: Session, source: str, where_sql: str | None) -> None:
        self.session = session
        self._everything = exp.select("*").from_(_named(source, session.dialect))
        if where_sql and where_sql.strip():
            self._everything = self._everything.where(_condition(where_sql, session.dialect))
        self.columns = session.columns(self._everything)

    def totals(self, *aggregates: exp.Expr) -> exp.Select:
        """A query for one row of aggregates."""
        return self._everything.select(*aggregates, append=False)

    def rows(
        self, outputs: Mapping[str, exp.Expr], *conditions: exp.Expr, weight: str | None = None
    ) -> exp.Select:
        """A query for named expressions of the rows, and for `w`, what each row counts for.

        Rows of no weight are left out.
        """
        counts_for = self.columns[weight].value if weight else exp.Literal.number(1)
        # SQL Server adds in the type of the terms.
        outputs = {**outputs, "w": exp.cast(counts_for, "bigint")}
        # Some engines prefer an alias to a column of the same name, so the two never meet.
        prefix = "pgdep_"
        while any(name.lower().startswith(prefix) for name in self.columns):
            prefix += "x"
        inner = self._everything.select(
            *(exp.alias_(output, prefix + name) for name, output in outputs.items()), append=False
        ).where(*conditions, counts_for > 0 if weight else None)
        renamed = (exp.alias_(exp.column(prefix + name), name) for name in outputs)
        return exp.select(*renamed).from_(inner.subquery("source_rows"))


def _named(source: str, dialect: str) -> exp.Table:
    """A name as the engine reads it. Anything else is quoted, so that it is never run."""
    if not isinstance(source, str) or not source:
        raise BadInput("the source must be the name of a table or a view")
    try:
        table = sqlglot.parse_one(source, into=exp.Table, dialect=dialect)
        if all(isinstance(part, exp.Identifier) for part in table.iter_expressions()):
            return table
    except sqlglot.errors.SqlglotError:
        pass
    return exp.Table(this=exp.to_identifier(source, quoted=True))


def _condition(where_sql: str, dialect: str) -> exp.Expr:
    hint = "Give one condition, without the word WHERE, such as: amount > 0."
    try:
        statements = sqlglot.parse(where_sql, dialect=dialect)
    except sqlglot.errors.SqlglotError as error:
        problem = str(error).partition("\n")[0]
        raise BadInput(f"where_sql: {problem}", hint=hint, sqlstate="42601") from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Condition):
        raise BadInput("where_sql is not one condition", hint=hint, sqlstate="42601")
    # Sent as written, since writing the tree again could change its meaning.
    return exp.Paren(this=exp.Var(this=f"{where_sql}\n"))
