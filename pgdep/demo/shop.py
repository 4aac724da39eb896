"""Generates the shop: customers, and their orders.

Planted: a product has one category, but for a few misfiled orders; the category sets the amount
and the returns; the carrier sets lateness; the region and lateness raise churn. A star sign does
nothing, yet seems to predict churn, because both repeat over each customer's orders.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import NamedTuple

from pgdep.client.connection import Connection

_SEED = 3
_CUSTOMERS = 800
_CHURN_BY_REGION = {"north": 0.08, "east": 0.12, "south": 0.20, "west": 0.42}
_LATENESS_BY_CARRIER = {"post": 0.10, "courier": 0.04, "freight": 0.50}
_STAR_SIGNS = (
    *("aries", "taurus", "gemini", "cancer", "leo", "virgo"),
    *("libra", "scorpio", "sagittarius", "capricorn", "aquarius", "pisces"),
)

_TABLES = """
    CREATE TABLE customers (
        id integer PRIMARY KEY,
        region text NOT NULL,
        star_sign text NOT NULL,
        joined date NOT NULL
    );
    CREATE TABLE orders (
        id integer PRIMARY KEY,
        customer_id integer NOT NULL REFERENCES customers,
        region text NOT NULL,
        star_sign text NOT NULL,
        product text NOT NULL,
        category text NOT NULL,
        amount numeric(8, 2) NOT NULL,
        carrier text NOT NULL,
        late boolean NOT NULL,
        returned boolean NOT NULL,
        churn boolean NOT NULL
    );
    COMMENT ON COLUMN orders.region IS 'Copied from the customer.';
    COMMENT ON COLUMN orders.star_sign IS 'Copied from the customer.';
    COMMENT ON COLUMN orders.churn IS 'The customer cancelled the repeat of this order.';
"""


class _Category(NamedTuple):
    name: str
    products: tuple[str, ...]
    usual_amount: float
    return_rate: float


_CATEGORIES = (
    _Category("grocery", ("coffee", "tea", "olive oil"), 14, 0.01),
    _Category("clothing", ("shirt", "jeans", "jacket"), 45, 0.30),
    _Category("garden", ("seeds", "hose", "spade"), 25, 0.04),
    _Category("electronics", ("headphones", "charger", "speaker"), 90, 0.10),
)


class _Customer(NamedTuple):
    id: int
    region: str
    star_sign: str
    joined: date


def create_shop(connection: Connection) -> None:
    """Create and fill `customers` and `orders`, with the same rows every time."""
    random = Random(_SEED)
    customers = [_customer(random, number) for number in range(1, _CUSTOMERS + 1)]
    orders = [order for customer in customers for order in _orders(random, customer)]
    random.shuffle(orders)
    numbered = [(number, *order) for number, order in enumerate(orders, 1)]
    with connection.transaction(), connection.cursor() as cursor:
        cursor.execute(_TABLES)
        for table, rows in (("customers", customers), ("orders", numbered)):
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        cursor.execute("ANALYZE customers, orders")


def _customer(random: Random, number: int) -> _Customer:
    joined = date(2020, 1, 1) + timedelta(random.randrange(1500))
    return _Customer(number, random.choice([*_CHURN_BY_REGION]), random.choice(_STAR_SIGNS), joined)


def _orders(random: Random, customer: _Customer) -> Iterator[tuple[object, ...]]:
    # Each customer has a rate of their own around the region's, so churn clusters by customer.
    usual = _CHURN_BY_REGION[customer.region]
    churn_rate = random.betavariate(2 * usual, 2 * (1 - usual))
    for _ in range(random.randint(3, 30)):
        category = random.choice(_CATEGORIES)
        filed_under = random.choice(_CATEGORIES) if random.random() < 0.004 else category
        carrier = random.choice([*_LATENESS_BY_CARRIER])
        late = random.random() < _LATENESS_BY_CARRIER[carrier]
        yield (
            customer.id,
            customer.region,
            customer.star_sign,
            random.choice(category.products),
            filed_under.name,
            round(category.usual_amount * random.lognormvariate(0, 0.35), 2),
            carrier,
            late,
            random.random() < category.return_rate,
            random.random() < churn_rate + 0.15 * late,
        )
