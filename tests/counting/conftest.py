import pytest


@pytest.fixture(params=["in memory", "in chunks"])
def reading(request, admin):
    """With room for few rows, small tables are read as large ones are."""
    if request.param == "in chunks":
        admin.execute(
            """CREATE OR REPLACE FUNCTION pgdep._most_words() RETURNS int
               LANGUAGE sql IMMUTABLE RETURN 7000"""
        )
