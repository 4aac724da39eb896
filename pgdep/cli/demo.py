"""The demo command."""

from __future__ import annotations

import shlex
import signal
from contextlib import suppress
from typing import cast

import click
from psycopg import ConnectionInfo
from psycopg.conninfo import make_conninfo

from pgdep import Database
from pgdep.cli import options
from pgdep.cli.output import Output, remark
from pgdep.demo.shop import create_shop
from pgdep.demo.tour import TOUR, Stop
from pgdep.local_server.private import private_client


@click.command()
@click.option("--keep", is_flag=True, help="Keep the shop up for your questions, until Ctrl-C.")
@options.output
@click.pass_context
def demo(context: click.Context, keep: bool, out: Output) -> None:
    """Explore a generated shop on a private, temporary server.

    The shop has the tables customers and orders. CSV and JSON hold the scan of orders.
    """
    with private_client() as client:
        db = Database(client)
        create_shop(db.connection)
        if out.format == "table":
            for stop in TOUR:
                _visit(context, db, out, stop)
        else:
            out.show(db.scan("orders"))
        if keep:
            _serve(db.connection.info)
        else:
            out.say("To ask your own questions, here or in psql, run the demo with --keep.")


def _visit(context: click.Context, db: Database, out: Output, stop: Stop) -> None:
    """Run the very command that is shown, on the demo's connection."""
    out.say(f"== {stop.question}", f"$ pgdep {stop.command}")
    out.say("")
    name, *arguments = shlex.split(stop.command)
    command = cast("click.Group", context.find_root().command).commands[name]
    with command.make_context(name, arguments, context) as parsed:
        parsed.params["dsn"] = db.connection
        command.invoke(parsed)
    out.say("", stop.reading)
    out.say("")


def _serve(server: ConnectionInfo) -> None:
    # Not server.dsn: an older psql refuses the options that a newer libpq adds to it.
    dsn = make_conninfo(host=server.host, port=server.port, user=server.user, dbname=server.dbname)
    with suppress(KeyboardInterrupt):
        remark("The shop is up until Ctrl-C, which removes it. In another terminal:")
        remark(f"  psql {shlex.quote(dsn)}")
        remark(f"  pgdep scan orders --dsn {shlex.quote(dsn)}")
        remark("Or make it the default of both, in that terminal:")
        remark(
            f"  export PGHOST={shlex.quote(server.host)} PGPORT={server.port} "
            f"PGUSER={server.user} PGDATABASE={server.dbname}"
        )
        while True:
            signal.pause()
