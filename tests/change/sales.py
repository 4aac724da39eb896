"""A table of sales, and the faults that befall it."""

DRAW = "abs(hashint4(i + {0} * 1000003) % {0})"
# depot fixes region, and all but fixes miles. rush is even, and mostly true in two of the regions.
ROWS = f"""
    SELECT i AS id, date '2024-01-01' + i / 200 AS sold_on, 'd' || depot AS depot,
           (ARRAY['north', 'south', 'east', 'west'])[1 + depot % 4] AS region,
           (depot % 2 = 0) = ({DRAW.format(11)} > 1) AS rush,
           (100 + 40 * depot + {DRAW.format(97)} / 4.0)::float8 AS miles,
           'c' || {DRAW.format(5)} AS channel
    FROM (SELECT i, {DRAW.format(1201)} % 12 AS depot
          FROM generate_series({{}}, {{}} - 1) AS i) AS drawn
"""
SWAP = "region = CASE region WHEN 'north' THEN 'south' WHEN 'south' THEN 'north' ELSE region END"
# By the column that each spoils: the assignment, and the kind of change that tells of it.
SPOILS = {
    "channel": ("channel = CASE WHEN id % 20 = 0 THEN channel END", "nulls"),
    "rush": ("rush = NOT rush", "dependency"),
    "region": (SWAP, "dependency"),
    "miles": ("miles = miles * 1.609", "values"),
}


def create(conn, name="sales", rows=2000):
    conn.execute(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} AS {ROWS.format(0, rows)}")
    conn.execute(f"ANALYZE {name}")
