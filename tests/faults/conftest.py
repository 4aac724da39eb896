import pytest
from every_call import Tables, everything


@pytest.fixture(scope="module")
def plain(module_conn):
    return Tables().create(module_conn)


@pytest.fixture(scope="module")
def usual(module_conn, plain):
    """What every function gives for plain names, types and settings."""
    return everything(module_conn, plain)
