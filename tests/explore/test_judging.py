"""What explore takes for a reference or a key, and which tables it reads."""

import pytest

import pgdep
from benchmarks.known_references import found_references, true_references, use

DRAW = "1 + abs(hashint4(i * 1009 + {0})) % {0}".format


@pytest.fixture
def explored(module_conn):
    """Creates tables for one test, and gives the findings of a kind, whose DDL must all run."""

    def explore(tables, kind="reference"):
        module_conn.execute(tables)
        findings = pgdep.connect(module_conn).explore()
        for finding in findings:
            module_conn.execute(f"{finding.ddl or ''} {finding.query or ''}")
        return [finding for finding in findings if finding.kind == kind]

    with module_conn.transaction(force_rollback=True):
        yield explore


def serial(name, rows, key="id"):
    return f"CREATE TABLE {name} AS SELECT generate_series(1, {rows}) AS {key};"


def table(name, rows, columns):
    return f"CREATE TABLE {name} AS SELECT {columns} FROM generate_series(1, {rows}) AS i;"


def links(findings):
    return {(one.source, *one.columns, one.target) for one in findings}


def test_small_integers_and_serial_keys_refer_to_nothing(explored):
    facts = f"""i AS id, {DRAW(5)} AS rating, {DRAW(12)} AS month, {DRAW(7)} AS num_users,
                {DRAW(4)} AS status_id, least({DRAW(90)}, {DRAW(91)}, {DRAW(92)}) AS age"""
    tables = serial("users", 900) + serial("shops", 5) + serial("rooms", 12) + serial("jobs", 80)
    assert explored(tables + serial("desks", 4) + table("facts", 900, facts)) == []


def test_without_names_the_range_picks_the_key(explored):
    tables = serial("a", 300, "c1") + serial("b", 500, "c1") + serial("c", 2000, "c1")
    found = explored(tables + table("d", 1500, f"{DRAW(500)} AS c1, {DRAW(40)} AS c2"))
    assert links(found) == {("d", "c1", "b")}


def test_names_settle_a_tie_but_make_no_reference(explored):
    columns = f"""{DRAW(50)} AS "HomeTeamId", 1 + i % 50 AS other_id, 900 + {DRAW(51)} AS city_id"""
    found = explored(serial("teams", 50) + serial("cities", 50) + table("games", 600, columns))
    assert links(found) == {("games", "HomeTeamId", "teams")}


def test_gaps_in_a_key_give_its_referrers_away(explored):
    keys = table("a", 3000, f"3 * i + {DRAW(2)} AS c1") + serial("b", 9000, "c1")
    found = explored(
        keys + "CREATE TABLE c AS SELECT c1 FROM a, generate_series(1, 2) WHERE c1 < 900"
    )
    assert links(found) == {("c", "c1", "a")}


def test_of_two_tables_with_one_key_only_one_refers_to_the_other(explored):
    users = table("users", 200, "md5(i::text)::uuid AS id")
    found = explored(users + "CREATE TABLE settings AS SELECT id AS user_id FROM users")
    assert links(found) == {("settings", "user_id", "users")}


def test_a_column_that_is_declared_to_refer_elsewhere_is_left_alone(explored):
    tables = serial("users", 50) + table("posts", 600, f"{DRAW(50)} AS user_id")
    assert not explored(f"""{tables} CREATE SCHEMA auth; {serial("auth.users", 50)}
        ALTER TABLE auth.users ADD PRIMARY KEY (id);
        ALTER TABLE posts ADD FOREIGN KEY (user_id) REFERENCES auth.users""")


def test_a_repeat_beyond_the_sample_spoils_a_key(explored):
    (key,) = explored(serial("t", 20000) + "INSERT INTO t VALUES (7), (NULL)", "key")
    assert (key.columns, key.exceptions, key.ddl) == (["id"], 2, None)


def test_a_remark_that_happens_to_be_unique_is_not_the_primary_key(explored):
    columns = "i / 3 AS order_id, i % 3 AS line, md5(i::text) AS remark, hashint4(i) AS cents"
    (key,) = explored(table("t", 300, columns), "key")
    assert key.ddl == "ALTER TABLE public.t ADD PRIMARY KEY (order_id, line);"


def test_a_column_that_repeats_another_is_a_copy_whatever_their_types(explored):
    found = explored(table("t", 200, "i / 8.0 AS a, (i / 8.0)::numeric(9, 4) AS b, i AS c"), "copy")
    assert [one.explanation for one in found] == ["t.b repeats t.a."]


def test_a_common_value_that_all_joined_parents_have_makes_no_copy(explored):
    parents = table("kinds", 200, "i AS id, CASE WHEN i > 50 THEN i ELSE 0 END AS size")
    children = table("things", 900, f"{DRAW(50)} AS kind_id, ({DRAW(20)} = 1)::int AS is_lost")
    assert not explored(parents + children, "conflict")


def test_keys_that_share_a_name_and_a_range_do_not_refer_to_each_other(explored):
    assert not explored(serial("users", 50, "row_key") + serial("items", 90, "row_key"))


def test_a_partitioned_table_is_one_table(explored):
    found = explored(f"""{serial("users", 100)}
        CREATE TABLE events (id int, user_id int, day int) PARTITION BY HASH (day);
        CREATE TABLE e0 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE e1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO events SELECT i, {DRAW(101)}, 500 + i % 9 FROM generate_series(1, 900) AS i""")
    assert links(found) == {("events", "user_id", "users")}


def test_it_reads_only_what_the_caller_may(conn, make_role):
    guest = make_role("guest")
    columns = f"i AS id, {DRAW(90)} AS user_id, {DRAW(30)} AS secret_id, {DRAW(20)} AS team_id"
    conn.execute(f"""
        {serial("users", 90)} {serial("secrets", 30)} {serial("teams", 20)}
        {table("posts", 500, columns)}
        GRANT SELECT ON users, teams TO guest; GRANT SELECT (user_id, secret_id) ON posts TO guest;
        ALTER TABLE teams ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON teams USING (id < 9)""")
    found = pgdep.connect(guest).explore()
    assert links(one for one in found if one.target) == {("posts", "user_id", "users")}
    # The guest sees too few of the teams to know that their ids differ.
    assert {one.source: bool(one.ddl) for one in found if one.kind == "key"} == {
        "users": True,
        "teams": False,
    }


@pytest.mark.parametrize(("disguise", "recall"), [(False, 0.9), (True, 0.75)])
def test_it_recovers_the_foreign_keys_of_real_databases(module_conn, real_data, disguise, recall):
    true, found = set(), set()
    for database in ("chinook", "northwind"):
        use(module_conn, database)
        true |= true_references(module_conn, database)
        found |= found_references(pgdep.connect(module_conn), renamed=disguise, keyless=disguise)
    module_conn.execute("RESET search_path")
    assert len(true & found) >= recall * len(true) and found <= true
