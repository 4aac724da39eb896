"""Bitmaps use pgvector where it is, and nothing that only looks like it."""

from plain_counts import MIXED, assert_counts, create

CALLS = """SELECT coalesce(sum(calls), 0) FROM pg_stat_xact_user_functions
           WHERE funcname = 'hamming_distance'"""
IMPOSTOR = "CREATE FUNCTION public.hamming_distance(bit, bit) RETURNS float8 RETURN 0"


def uses_distance(conn):
    """The counts must be right either way."""
    with conn.transaction():
        [(before,)] = conn.execute(CALLS)
        assert_counts(conn, "t")
        return conn.execute(CALLS).fetchone()[0] > before


def test_it_may_come_move_and_go(admin):
    create(admin, 3000, **MIXED)
    admin.execute("SET track_functions = 'all'; SET max_parallel_workers_per_gather = 0")
    admin.execute(IMPOSTOR)
    assert not uses_distance(admin)
    # The downloaded server has it, and Debian's does not.
    if not admin.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone():
        return

    admin.execute('CREATE SCHEMA "odd, name"; CREATE EXTENSION vector SCHEMA "odd, name"')
    assert not uses_distance(admin)
    admin.execute("DROP FUNCTION public.hamming_distance")
    assert uses_distance(admin)
    # Off the path, citext compares as text. A filter must mean the same in every query.
    admin.execute('CREATE EXTENSION citext SCHEMA "odd, name"')
    assert not uses_distance(admin)
    admin.execute("ALTER EXTENSION vector SET SCHEMA public")
    assert uses_distance(admin)
    admin.execute("DROP EXTENSION vector")
    assert not uses_distance(admin)
