-- A pair's count table.

CREATE FUNCTION pgdep._labelled_cells(request pgdep._request, x text[], y text)
RETURNS pgdep._cells
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] :=
        pgdep._countable_columns(request, pgdep._pair_names(request, x, y));
    cells CONSTANT pgdep._cells := pgdep._grouped_cells(
        request, trim_array(columns, 1), columns[cardinality(columns)],
        pgdep._countable_columns(request, request.given), labelled => 2147483647);
BEGIN
    RETURN CASE WHEN request.drop_nulls THEN pgdep._without_nulls(cells) ELSE cells END;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.counts(
    source regclass, x text[], y text, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    weight text DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.cell
LANGUAGE sql STABLE AS $$
    SELECT cell.*
    FROM pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, nulls,
                            weight, NULL, where_sql, sample, seed) AS request,
         pgdep._listed_cells(pgdep._labelled_cells(request, x, y), request.sample) AS cell
$$;

CREATE OR REPLACE FUNCTION pgdep.counts(
    source regclass, x text, y text, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    weight text DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.cell
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep.counts(source, ARRAY[x], y, bins, nulls, weight, where_sql, sample, seed)
$$;
CALL pgdep._comment_on_overloads('counts',
    'The count table of the column or columns x against the column y: the cells that occur.');
