"""The rows of an engine's table that a call reads."""

from __future__ import annotations

from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from pgdep.client.sources import Query
from pgdep.engines.sessions import Session
from pgdep.errors import BadInput

_EXPECTED: dict[type, tuple[str, str, str]] = {
    exp.Condition: (
        "where_sql",
        "condition",
        "Give one condition, without the word WHERE, such as: amount > 0.",
    ),
    exp.Query: ("the query", "SELECT statement", "Write it in the engine's own dialect."),
}


class Table:
    """A table or view, under a filter."""

    def __init__(self, session: Session, source: str | Query, where_sql: str | None) -> None:
        self.session = session
        self._everything = exp.select("*").from_(_rows_of(source, session.dialect))
        if where_sql and where_sql.strip():
            self._everything = self._everything.where(
                exp.Paren(this=_as_written(where_sql, session.dialect, exp.Condition))
            )
        self.columns = session.columns(self._everything)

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


def _rows_of(source: str | Query, dialect: str) -> exp.Expr:
    if not isinstance(source, Query):
        return _named(source, dialect)
    text = _as_written(source.sql.strip().rstrip(";"), dialect, exp.Query)
    return exp.Subquery(this=text, alias=exp.TableAlias(this=exp.to_identifier("the_query")))


def _named(source: str, dialect: str) -> exp.Table:
    """A name as the engine reads it. Anything else is quoted, so that it is never run."""
    if not isinstance(source, str) or not source:
        raise BadInput("the source must be the name of a table or a view, or a pgdep.Query")
    try:
        table = sqlglot.parse_one(source, into=exp.Table, dialect=dialect)
        if all(isinstance(part, exp.Identifier) for part in table.iter_expressions()):
            return table
    except sqlglot.errors.SqlglotError:
        pass
    return exp.Table(this=exp.to_identifier(source, quoted=True))


def _as_written(text: str, dialect: str, kind: type) -> exp.Expr:
    """A user's condition or query, once it has proved to be just one, and not to write."""
    name, noun, hint = _EXPECTED[kind]
    try:
        tree, *others = sqlglot.parse(text, dialect=dialect)
    except sqlglot.errors.SqlglotError as error:
        problem = str(error).partition("\n")[0]
        raise BadInput(f"{name}: {problem}", hint=hint, sqlstate="42601") from None
    if others or tree is None or not isinstance(tree, kind) or tree.find(exp.DML, exp.Into):
        raise BadInput(f"{name} is not one {noun}", hint=hint, sqlstate="42601")
    # Writing the tree again could change its meaning.
    return exp.Var(this=f"{text}\n")
