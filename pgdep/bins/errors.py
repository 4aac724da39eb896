"""The error for bins that cannot be read or written."""

from __future__ import annotations

from pgdep.display import printable
from pgdep.errors import BadInput

_CONTEXT = 35


class BinsError(BadInput):
    """Faulty bins. `position` is the offset of the fault in the text, where there is one."""

    def __init__(
        self, message: str, *, hint: str | None = None, position: int | None = None
    ) -> None:
        super().__init__(message, hint=hint)
        self.position = position

    def within(self, text: str) -> BinsError:
        """The same error, quoting the faulty line of `text` with a caret under the place."""
        if self.position is None:
            return self
        lines = text[: self.position].split("\n")
        line, column = len(lines), len(lines[-1]) + 1
        place = f"line {line}, column {column}" if "\n" in text else f"column {column}"
        before = _shown(lines[-1][-_CONTEXT:])
        after = _shown(text[self.position :][:_CONTEXT].partition("\n")[0])
        message = f"{self.message} ({place})\n  {before}{after}\n  {' ' * len(before)}^"
        return BinsError(message, hint=self.hint, position=self.position)


def _shown(text: str) -> str:
    return printable(text).encode(errors="backslashreplace").decode()
