"""The one family of exceptions that pgdep raises."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from pgdep.remedies import Choices, worded

INSTALL_HINT = "Run `pgdep install` against this database."


class Error(Exception):
    """Any pgdep failure: what went wrong, its SQLSTATE and what to do about it."""

    default_sqlstate: str | None = None

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        sqlstate: str | None = None,
        detail: str | None = None,
        options: Choices | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self._advice = hint
        #: The sets of options that would each mend the call, which the hint ends with.
        self.options = options
        self.detail = detail
        self.sqlstate = sqlstate or self.default_sqlstate

    @property
    def hint(self) -> str | None:
        """What to do about it."""
        return self._advice and worded(self._advice, self.options)

    @hint.setter
    def hint(self, text: str) -> None:
        self._advice = text

    def __str__(self) -> str:
        extras = (("Detail", self.detail), ("Hint", self.hint))
        return "\n".join([self.message, *(f"{label}: {text}" for label, text in extras if text)])


class ConnectionFailed(Error):
    """The server cannot be reached, refused the login or went away."""

    default_sqlstate = "08006"


class NotInstalled(Error):
    """The database has no pgdep schema."""

    default_sqlstate = "3F000"


class VersionMismatch(Error):
    """The database holds another version of pgdep than this client."""

    default_sqlstate = "55000"


class PermissionDenied(Error):
    """The role lacks a privilege."""

    default_sqlstate = "42501"


class BadInput(Error, ValueError):
    """An argument, a name or a file is wrong."""

    default_sqlstate = "22023"


class Cancelled(Error):
    """The server stopped the query, on request or at statement_timeout."""

    default_sqlstate = "57014"


# The first prefix that matches a SQLSTATE gives its exception, and a hint if the server has none.
_KINDS: tuple[tuple[tuple[str, ...], type[Error], str | None], ...] = (
    (("42501",), PermissionDenied, "Ask the object's owner for a GRANT, or use another role."),
    (("57014",), Cancelled, "To finish sooner, name fewer columns or take a sample."),
    (("08", "28", "57P"), ConnectionFailed, "Check that the server is up, then connect again."),
    (("53",), Error, "The server ran short. Name fewer columns, or take a sample."),
    (("25P02",), Error, "Roll back the connection's failed transaction first."),
    (("22", "42", "3F", "54", "0A"), BadInput, None),
)


def from_psycopg(error: psycopg.Error) -> Error:
    """Restate a driver error as a pgdep one."""
    sqlstate = error.sqlstate or _client_side_sqlstate(error)
    kind, hint = next(
        ((kind, hint) for prefixes, kind, hint in _KINDS if (sqlstate or "").startswith(prefixes)),
        (Error, None),
    )
    remedy = _remedy(error) or {"text": error.diag.message_hint or hint}
    return kind(
        error.diag.message_primary or str(error).strip(),
        hint=remedy["text"],
        options=remedy.get("options"),
        detail=error.diag.message_detail,
        sqlstate=sqlstate,
    )


def _remedy(error: psycopg.Error) -> dict[str, Any] | None:
    """pgdep's SQL sends a remedy in the field where the server itself would name a column."""
    with suppress(ValueError):
        match json.loads(error.diag.column_name or ""):
            case {"text": str(), "options": list()} as remedy:
                return dict(remedy)
    return None


def _client_side_sqlstate(error: psycopg.Error) -> str | None:
    if isinstance(error, psycopg.OperationalError):
        return ConnectionFailed.default_sqlstate
    return BadInput.default_sqlstate if isinstance(error, psycopg.DataError) else None


@contextmanager
def translated() -> Iterator[None]:
    """Raise the driver errors of a block as pgdep errors."""
    try:
        yield
    except psycopg.Error as error:
        raise from_psycopg(error) from error
    except UnicodeEncodeError as error:
        raise BadInput(f"text cannot be sent to the server: {error}", sqlstate="22021") from error
