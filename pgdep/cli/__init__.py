"""The `pgdep` command. Each topic's module holds its subcommands."""

from __future__ import annotations

from importlib import import_module

import click

from pgdep.cli.group import Commands
from pgdep.version import __version__

# The modules of this package, under their heading in the help.
_SECTIONS = {
    "Measure": ("measuring", "randomization", "bins"),
    "Discover": ("exploring", "drivers", "rules", "network", "planner", "related", "report"),
    "Store, compare and check": ("stored", "change", "checks"),
    "Set up": ("demo", "install"),
}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pgdep")
def main() -> None:
    """Find which columns predict which, how strongly, and whether that is real.

    \b
    pgdep demo                    a small shop on a private server
    pgdep scan orders.csv         every pair of a file's columns
    pgdep install --dsn DSN       add the SQL functions to a database
    pgdep scan orders --dsn DSN   every pair of a table's columns

    Everywhere, X predicts Y.
    """


for _title, _modules in _SECTIONS.items():
    main.add_section(_title, [import_module(f"{__name__}.{name}") for name in _modules])
