"""Random grants, policies, renames, shares and restores, against a plain model of who sees what."""

import random
from dataclasses import dataclass, field
from itertools import count, permutations

import pytest
from storing import as_role, dsn_of


@dataclass(eq=False)
class Named:
    """A role or a column: one object, whatever its name."""

    name: str


@dataclass(eq=False)
class Table(Named):
    columns: list
    #: Pairs of a role and a column, or of a role and None for the whole table.
    grants: set = field(default_factory=set)
    policy: str | None = None


@dataclass(eq=False)
class Run:
    id: int
    author: Named
    table: Table
    table_name: str
    columns: dict
    policy: str | None


class World:
    """Each action changes both a database and the model of it."""

    def __init__(self, superuser, seed):
        self.db, self.random, self.numbers = superuser, random.Random(seed), count()
        self.owner = Named("analyst")
        self.others = [Named(name) for name in ("ann", "ben", "cat")]
        self.runs, self.shares, self.locked_out = [], set(), set()
        self.db.execute("CREATE SCHEMA s AUTHORIZATION analyst")
        for role in self.others:
            self.create(role)
        self.build("t")

    def create(self, role):
        self.db.execute(f"CREATE ROLE {role.name}; GRANT USAGE ON SCHEMA s TO {role.name}")

    def build(self, name):
        self.table = Table(name, [Named(column) for column in "abc"])
        rows = "SELECT i % 2 AS a, i % 3 AS b, i % 5 AS c FROM generate_series(1, 12) AS i"
        as_role(self.db, "analyst", f"CREATE TABLE s.{name} AS {rows}")
        for role in self.others[1:]:
            self.grant(role, self.random.choice([None, None, *self.table.columns]))

    def alter(self, change):
        self.db.execute(f"ALTER TABLE s.{self.table.name} {change}")

    def grant(self, role, column):
        columns = f"({column.name})" if column else ""
        self.db.execute(f"GRANT SELECT {columns} ON s.{self.table.name} TO {role.name}")
        self.table.grants.add((role, column))

    def do_grant(self, role):
        for column in self.random.choices([None, *self.table.columns], k=2):
            self.grant(role, column)

    def do_revoke(self, role):
        self.db.execute(f"REVOKE ALL ON s.{self.table.name} FROM {role.name}")
        self.table.grants = {grant for grant in self.table.grants if grant[0] is not role}

    def do_toggle_schema(self, role):
        change = "GRANT {} TO" if role in self.locked_out else "REVOKE {} FROM"
        self.db.execute(f"{change.format('USAGE ON SCHEMA s')} {role.name}")
        self.locked_out ^= {role}

    def do_set_policy(self, _):
        policy = self.table.policy = self.random.choice([None, None, "true", "false"])
        self.alter(f"{'ENABLE' if policy else 'DISABLE'} ROW LEVEL SECURITY")
        self.db.execute(f"""DROP POLICY IF EXISTS p ON s.{self.table.name};
                            CREATE POLICY p ON s.{self.table.name} USING ({policy or "true"})""")

    def do_rename_role(self, role):
        old, role.name = role.name, f"role{next(self.numbers)}"
        self.db.execute(f"ALTER ROLE {old} RENAME TO {role.name}")

    def do_replace_role(self, role):
        self.db.execute(f"DROP OWNED BY {role.name}; DROP ROLE {role.name}")
        self.locked_out.add(role)
        self.others[self.others.index(role)] = namesake = Named(role.name)
        self.create(namesake)

    def do_rename_column(self, _):
        column, name = self.random.choice(self.table.columns), f"column{next(self.numbers)}"
        self.alter(f"RENAME {column.name} TO {name}")
        column.name = name

    def do_replace_column(self, _):
        column = self.table.columns.pop(self.random.randrange(3))
        self.alter(f"DROP {column.name}, ADD {column.name} int")
        self.table.columns.append(Named(column.name))
        # A dump cannot tell one column from another, so pgdep must see the change before it.
        as_role(self.db, "analyst", f"SELECT pgdep.unshare('s.{self.table.name}', 'installer')")

    def do_rename_table(self, _):
        name = f"table{next(self.numbers)}"
        self.alter(f"RENAME TO {name}")
        self.table.name = name

    def do_replace_table(self, _):
        self.db.execute(f"DROP TABLE s.{self.table.name}")
        self.build(self.table.name)

    def do_refresh(self, role):
        role = self.random.choice([role, role, self.owner])
        columns = {column.name: column for column in self.readable(role, self.policy(role))}
        if len(columns) > 1:
            [(run,)] = as_role(self.db, role.name, f"SELECT pgdep.refresh('s.{self.table.name}')")
            self.runs.append(
                Run(run, role, self.table, self.table.name, columns, self.policy(role))
            )

    def do_toggle_share(self, reader):
        if self.runs and (run := self.random.choice(self.runs)).author in self.roles:
            share = (run.author, run.table_name, reader)
            call = "unshare" if share in self.shares else "share"
            query = f"SELECT pgdep.{call}('s.{run.table_name}', '{reader.name}')"
            as_role(self.db, run.author.name, query)
            self.shares ^= {share}

    @property
    def roles(self):
        return [self.owner, *self.others]

    def policy(self, role):
        return None if role is self.owner else self.table.policy

    def reads_all(self, role):
        return role is self.owner or (role, None) in self.table.grants

    def readable(self, role, policy):
        """The columns that a role can read, if it gets at least the rows that `policy` gives."""
        if role in self.locked_out or self.policy(role) not in (None, policy):
            return []
        return [
            column
            for column in self.table.columns
            if self.reads_all(role) or (role, column) in self.table.grants
        ]

    def sight(self, role, run):
        """The columns whose pairs a role sees in a run."""
        if role is run.author:
            return set(run.columns)
        own, shared = set(), set()
        if run.table is self.table and run.table_name == self.table.name and not run.policy:
            own = {c.name for c in self.readable(role, None) if run.columns.get(c.name) is c}
        if (run.author, run.table_name, role) in self.shares:
            if run.table is not self.table and run.table_name != self.table.name:
                shared = set(run.columns) if run.author is self.owner else set()
            elif readable := {column.name for column in self.readable(run.author, run.policy)}:
                shared = set(run.columns) & (
                    set(run.columns) if self.reads_all(run.author) else readable
                )
        return max(own, shared, key=len)

    def followed(self, role):
        """For each name: the role's own latest run, else the owner's, else the oldest series'."""

        def precedence(run):
            series = [
                r for r in self.runs if (r.author, r.table_name) == (run.author, run.table_name)
            ]
            author = run.author
            return (
                author is not role,
                author is not self.owner,
                author not in self.roles,
                series[0].id,
                -run.id,
            )

        seen = sorted((run for run in self.runs if self.sight(role, run)), key=precedence)
        return set({run.table_name: run for run in reversed(seen)}.values())

    def check(self):
        for role in self.roles:
            pairs = {
                (run.id, *pair)
                for run in self.runs
                for pair in permutations(self.sight(role, run), 2)
            }
            query = "SELECT run_id, x, y FROM pgdep."
            assert set(as_role(self.db, role.name, query + "dependency_history")) == pairs
            latest = self.followed(role)
            columns = as_role(self.db, role.name, "SELECT run_id, column_name FROM pgdep.columns")
            assert set(columns) == {(r.id, name) for r in latest for name in self.sight(role, r)}

    def act(self):
        often = ["do_refresh"] * 4 + ["do_grant", "do_toggle_share"] * 3
        action = self.random.choice([name for name in dir(self) if name.startswith("do_")] + often)
        role = self.random.choice(self.others)
        print(action, role.name)
        getattr(self, action)(role)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_each_role_sees_what_the_model_says(seed, admin, dump, restore):
    world = World(admin, seed)
    for step in range(60):
        world.act()
        if step == 40:
            script = dump(dsn_of(world.db))
            world.db.execute("DROP SCHEMA s CASCADE")
            world.db = restore(script)
        world.check()
    assert len(world.runs) > 3
