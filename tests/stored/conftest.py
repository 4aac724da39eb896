import pytest
from storing import ORDERS


@pytest.fixture
def orders(conn):
    """The table `orders`, which belongs to `analyst`."""
    conn.execute(ORDERS)


@pytest.fixture
def bob(make_role):
    return make_role("bob")
