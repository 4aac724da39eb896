"""What all subcommands share: their place in the help, their errors and their signals."""

from __future__ import annotations

import io
import re
import signal
import sys
import textwrap
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import click

from pgdep import errors, remedies
from pgdep.display import printable

# Messages quote misplaced arguments, and a connection string is easily misplaced.
_SECRET = re.compile(r"(?<=://)[^\s/]*:.*@|(?<=password=).+", re.IGNORECASE)
QUERY = "--query"
_IN_PLACE_OF_SOURCE = {QUERY, "--schema"}


class FileOption(click.Option):
    """An option about reading a file, which the help lists last."""


class Commands(click.Group):
    """Subcommands listed by section, which fail with a message instead of a traceback."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections: dict[str, list[click.Command]] = {}
        #: The commands that the help lists first, each with the question that it answers.
        self.questions: dict[str, str] = {}

    def add_section(self, title: str, modules: Iterable[ModuleType]) -> None:
        """Add every command that the modules define."""
        self._sections[title] = [
            value
            for module in modules
            for value in vars(module).values()
            if isinstance(value, click.Command)
        ]
        for command in self._sections[title]:
            command.params.sort(key=lambda option: isinstance(option, FileOption))
            self.add_command(command)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # So that a SQL function's name works as it is.
        return super().get_command(ctx, cmd_name.replace("_", "-"))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        taken = {flag for option in (command.params if command else ()) for flag in option.opts}
        if taken & _IN_PLACE_OF_SOURCE & {word.partition("=")[0] for word in rest}:
            # An empty SOURCE keeps the other arguments in their places.
            rest = ["", *rest]
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Start with"):
            formatter.write_dl(list(self.questions.items()))
        for title, commands in self._sections.items():
            others = [each for each in commands if each.name not in self.questions]
            with formatter.section(title):
                formatter.write_dl([(str(it.name), it.get_short_help_str(120)) for it in others])

    def invoke(self, ctx: click.Context) -> Any:
        ctx.with_resource(remedies.as_flags())
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _interrupted_by_signals(), errors.translated():
                return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            click.echo("Cancelled.", err=True)
            ctx.exit(128 + (interrupt.args[0] if interrupt.args else signal.SIGINT))
        except BrokenPipeError:
            raise
        except click.ClickException as error:
            message = error.format_message()
            if _without_secrets(message) == message:
                raise
            raise click.UsageError(_without_secrets(message)) from None
        except (errors.Error, OSError) as error:
            raise click.ClickException(_for_terminal(error)) from None


def _without_secrets(message: str) -> str:
    return _SECRET.sub("...", message)


def _for_terminal(error: Exception) -> str:
    lines = (printable(line) for line in _without_secrets(str(error)).split("\n"))
    return "\n".join(
        line if len(line) < 2000 else textwrap.shorten(line, 2000, placeholder="...")
        for line in lines
    )


@contextmanager
def _interrupted_by_signals() -> Iterator[None]:
    """Treat `kill` and a closed terminal as Ctrl-C, which cancels queries and cleans up."""

    def interrupt(number: int, frame: object) -> None:
        raise KeyboardInterrupt(number)

    is_main = threading.current_thread() is threading.main_thread()
    caught = [
        number
        for number in signal.Signals
        if is_main
        and number.name in ("SIGTERM", "SIGHUP")
        # nohup asks for SIGHUP to be ignored.
        and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in caught:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
