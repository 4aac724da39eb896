-- Measures a count table in the process that counted it, so that workers share that work too.

-- Two columns, by their places in an array of _column, measured both ways.
CREATE TYPE pgdep._pair AS (
    first int,
    second int,
    forward pgdep.dependency,
    backward pgdep.dependency,
    cells pgdep._cells
);

-- A count table measured both ways, without names. x and y are margins that the caller has already.
CREATE FUNCTION pgdep._evaluated_pair(
    drop_nulls boolean, first int, second int, cells pgdep._cells, kept_cells int,
    x pgdep._margin DEFAULT NULL, y pgdep._margin DEFAULT NULL
) RETURNS pgdep._pair
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    measured CONSTANT record := pgdep._evaluate(cells, drop_nulls, x, y);
BEGIN
    RETURN ROW(first, second, measured.forward, measured.backward,
               CASE WHEN cardinality(cells.n) <= kept_cells
                         AND NOT (cells.x_has_singles OR cells.y_has_singles)
                         AND cardinality(cells.x_labels) >= ALL (cells.x)
                         AND cardinality(cells.y_labels) >= ALL (cells.y) THEN cells END);
END
$$;
