"""The rows of an engine's table that a call reads."""

from __future__ import annotations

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

    def select(self, *outputs: exp.Expr, weight: str | None = None) -> exp.Select:
        """A query over the rows, without those of no weight."""
        query = self._everything.select(*(output.copy() for output in outputs), append=False)
        return query if weight is None else query.where(self.columns[weight].value > 0)

    def weight(self, name: str | None) -> exp.Expr:
        """What one row counts for."""
        # SQL Server adds in the type of the terms.
        return exp.cast(self.columns[name].value if name else exp.Literal.number(1), "bigint")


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
