import gzip

import pytest

import pgdep


@pytest.fixture
def db(module_conn):
    """The client as an ordinary role. What a test creates is rolled back."""
    with module_conn.transaction(force_rollback=True):
        yield pgdep.connect(module_conn)


@pytest.fixture
def load_public(db, real_data):
    """`load_public("single/adult")` loads a public data set and returns its table's name."""

    def load(table):
        name = table.partition("/")[2]
        db.connection.execute((real_data / f"{table}.sql").read_text())
        with db.connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(gzip.decompress((real_data / f"{table}.csv.gz").read_bytes()))
        db.query(f"ANALYZE {name}")
        return name

    return load
