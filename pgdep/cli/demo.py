"""The demo command."""

from __future__ import annotations

import shlex
import signal
from contextlib import suppress

import click
from psycopg import ConnectionInfo
from psycopg.conninfo import make_conninfo

from pgdep import Database
from pgdep.cli import options
from pgdep.cli.output import Output, remark
from pgdep.demo.shop import create_shop
from pgdep.demo.tour import tour
from pgdep.local_server.private import private_client


@click.command()
@click.option("--keep", is_flag=True, help="Keep the server up for psql, until Ctrl-C.")
@options.output
def demo(keep: bool, out: Output) -> None:
    """Explore a generated shop on a private, temporary server.

    The shop has the tables customers and orders. CSV and JSON hold the scan of orders.
    """
    with private_client() as client:
        db = Database(client)
        create_shop(db.connection)
        if out.format == "table":
            for stop in tour(db):
                out.say(stop.question, f"  {stop.query};", "")
                out.show(stop.result, stop.reading)
                out.say("")
        else:
            out.show(db.scan("orders"))
        if keep:
            _serve(db.connection.info)
        else:
            out.say("To try these queries in psql, run `pgdep demo --keep`.")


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
