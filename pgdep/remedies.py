"""Words the options that would mend a call: as keywords, or on the command line as flags."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

Choices = Sequence[Mapping[str, object]]
"""Alternatives, each of which gives values to one or more options."""

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    """Word remedies for the command line for the length of a block."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def worded(text: str, choices: Choices | None) -> str:
    """A remark, followed by its options in the syntax of the interface in use."""
    if not choices:
        return text
    alternatives = map(flags if _on_command_line.get() else _keywords, choices)
    return f"{text}: {'; or '.join(alternatives)}."


def flags(options: Mapping[str, object]) -> str:
    """Options as a shell takes them. A tuple's flag is repeated."""
    return " ".join(
        _flag(name, each)
        for name, value in options.items()
        for each in (value if isinstance(value, tuple) else [value])
        if each is not None
    )


def _keywords(options: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items() if value is not None)


def _flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    return flag if value is True else f"{flag} {shlex.quote(as_typed(value))}"


def as_typed(value: object) -> str:
    """A value as a command reads it, before any quoting for the shell."""
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if isinstance(value, list):
        names = map(str, value)
        return ",".join('"' + it.replace('"', '""') + '"' if "," in it else it for it in names)
    return str(value)
