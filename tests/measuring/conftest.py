import pytest

import pgdep


@pytest.fixture
def db(module_conn):
    """The client as an ordinary role. What a test creates is rolled back."""
    with module_conn.transaction(force_rollback=True):
        yield pgdep.connect(module_conn)
