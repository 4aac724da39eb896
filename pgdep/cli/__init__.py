"""The `pgdep` command. Each topic's module holds its subcommands."""

from __future__ import annotations

from importlib import import_module

import click

from pgdep.cli.group import Commands
from pgdep.version import __version__

# The modules of this package, under their heading in the help.
_SECTIONS = {
    "Set up": ("demo", "install"),
    "Discover more": ("exploring", "drivers", "rules", "network", "planner", "related", "report"),
    "Look closer": ("measuring", "randomization", "bins"),
    "Compare, store and check": ("checks", "change", "stored"),
}
_QUESTIONS = {
    "drivers": "What drives this column?",
    "segments": "In which groups of rows is it unusually high or low?",
    "explain-change": "Why did its mean or rate change?",
    "scan": "Which of a table's columns predict which?",
    "explore": "What is in this database?",
    "violations": "Which rows break a rule?",
    "report": "Write the answers as one HTML page.",
}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pgdep")
def main() -> None:
    """Find which columns predict which, how strongly, and whether that is real.

    \b
    pgdep demo                             Try it on a generated shop.
    pgdep drivers orders.csv churn         Ask about a file, with no database.
    pgdep install --dsn DSN                Add pgdep to your database.
    pgdep drivers orders churn --dsn DSN   Ask about a table there.

    Everywhere, X predicts Y. `pgdep COMMAND --help` lists a command's options.
    """


main.questions = _QUESTIONS
for _title, _modules in _SECTIONS.items():
    main.add_section(_title, [import_module(f"{__name__}.{name}") for name in _modules])
