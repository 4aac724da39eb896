"""`python -m pgdep`."""

from pgdep.cli import main

main(prog_name="pgdep")
