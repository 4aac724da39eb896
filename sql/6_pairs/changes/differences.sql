-- Finds what differs between the digests of two sets of rows. It reads no table.

CREATE TYPE pgdep._difference AS (
    change pgdep.change,    -- Until all are found, its q_value is a p-value.
    distance float8         -- As in _shift.
);

-- A column's counts, as a table whose x has one value.
CREATE FUNCTION pgdep._one_way(labels text[], counts bigint[]) RETURNS pgdep._cells
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT pgdep._as_cells(
        array_fill(1, ARRAY[cardinality(counts)]), ARRAY(SELECT generate_subscripts(counts, 1)),
        counts, ARRAY[''], labels)
$$;

-- A change in a number of things. It is no matter of chance, so it has no p-value.
CREATE FUNCTION pgdep._number_difference(
    kind text, x text, things text, before float8, after float8
) RETURNS pgdep._difference
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    change pgdep.change := ROW(kind, x, NULL::text, NULL::text, before, after,
                               abs(after - before) / greatest(before, after, 1),
                               NULL::float8, NULL::text, NULL::float8);
BEGIN
    change.explanation := pgdep._number_sentence(things, change);
    RETURN ROW(change, NULL::float8);
END
$$;

CREATE FUNCTION pgdep._nulls_difference(
    before pgdep._tally, after pgdep._tally, only_added boolean
) RETURNS SETOF pgdep._difference
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    labels CONSTANT text[] := ARRAY['NULL', 'other'];
    shift pgdep._shift;
    change pgdep.change;
BEGIN
    SELECT * INTO shift FROM pgdep._shifts(
        pgdep._one_way(labels, ARRAY[before.null_rows, before.n - before.null_rows]),
        pgdep._one_way(labels, ARRAY[after.null_rows, after.n - after.null_rows]), only_added,
        NULL, NULL) WHERE NOT is_flipped;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    change.kind := 'nulls';
    change.x := after.name;
    change.before := before.null_rows::float8 / before.n;
    change.after := (after.null_rows - only_added::int * before.null_rows)::float8
                    / (after.n - only_added::int * before.n);
    change.size := abs(change.after - change.before);
    change.q_value := pgdep._shift_p(shift);
    change.explanation := pgdep._shares_sentence(after.name || ' is NULL', change, only_added);
    RETURN NEXT ROW(change, shift.distance);
END
$$;

-- The share of a column's values that lie above each of its cut points.
CREATE FUNCTION pgdep._shares_above(labels text[], counts bigint[], cuts jsonb)
RETURNS TABLE (cut text, place bigint, share float8)
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT cut, place,
           coalesce(sum(sum(n)) OVER (ORDER BY place DESC), 0)::float8
           / (SELECT nullif(sum(total), 0) FROM unnest(counts) AS total)
    FROM jsonb_array_elements_text(cuts) WITH ORDINALITY AS listed (cut, place)
    LEFT JOIN unnest(labels, counts) AS bins (label, n) ON split_part(label, ',', 1) = '(' || cut
    GROUP BY cut, place
$$;

CREATE FUNCTION pgdep._values_difference(
    before pgdep._tally, after pgdep._tally, only_added boolean
) RETURNS SETOF pgdep._difference
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    -- With the rows, the number of values may grow or shrink by this factor more, in any column.
    usual_factor CONSTANT float8 := 10;
    rows_factor CONSTANT float8 := greatest(
        (after.n - after.null_rows + 1.0) / (before.n - before.null_rows + 1),
        (before.n - before.null_rows + 1.0) / (after.n - after.null_rows + 1));
    shift pgdep._shift;
    change pgdep.change;
    tail record;
BEGIN
    IF before.labels IS NULL OR after.labels IS NULL THEN
        RETURN QUERY
        SELECT * FROM pgdep._number_difference(
            'values', after.name, 'different values of ' || after.name, before.levels, after.levels)
        WHERE NOT only_added AND before.levels > 0 AND after.levels > 0
          AND greatest(before.levels, after.levels)
              > usual_factor * rows_factor * least(before.levels, after.levels);
        RETURN;
    END IF;
    SELECT * INTO shift FROM pgdep._shifts(
        pgdep._one_way(before.labels, before.counts), pgdep._one_way(after.labels, after.counts),
        only_added, NULL, after.type) WHERE NOT is_flipped;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    change := ROW('values'::text, after.name, NULL::text, shift.y_value, shift.before, shift.after,
                  shift.size, pgdep._shift_p(shift), NULL::text, NULL::float8);

    -- A shift up or down is spread over many bins, and shows best at one cut.
    IF jsonb_typeof(after.bins) = 'array' THEN
        SELECT cut, earlier.share AS before, moved.share AS after INTO tail
        FROM pgdep._shares_above(before.labels, before.counts, after.bins) AS earlier
        JOIN pgdep._shares_above(
            after.labels || before.labels,
            after.counts || ARRAY(SELECT -n * only_added::int FROM unnest(before.counts) AS n),
            after.bins) AS moved USING (cut, place)
        ORDER BY round(1e12 * abs(moved.share - earlier.share)) DESC, place LIMIT 1;
        IF abs(tail.after - tail.before) > abs(change.after - change.before) + 1e-12 THEN
            change.value := format('(%s,)', tail.cut);
            change.before := tail.before;
            change.after := tail.after;
        END IF;
    END IF;
    change.explanation := pgdep._shares_sentence(
        concat(CASE WHEN before.null_rows + after.null_rows > 0 THEN 'NULLs aside, ' END,
               pgdep._claim(after.name, change.value, after.bins)), change, only_added);
    RETURN NEXT ROW(change, shift.distance);
END
$$;

-- A change in the mix of x alone leaves y given x as it was, and likewise for y. So the smaller of
-- the two shifts counts, less `shared`: what the two columns' own shifts could give both.
CREATE FUNCTION pgdep._dependency_difference(
    names text[], types text[], bins jsonb[], before pgdep._cells, after pgdep._cells,
    shared float8, only_added boolean
) RETURNS pgdep._difference
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    -- A test takes longer than all else, and below this size there is nothing to act on.
    least_size CONSTANT float8 := 0.01;
    shifts CONSTANT pgdep._shift[] := ARRAY(
        SELECT shift FROM pgdep._shifts(before, after, only_added, types[1], types[2]) AS shift
        ORDER BY round(1e12 * size), is_flipped DESC);
    shown pgdep._shift;
    x int;
    change pgdep.change;
BEGIN
    change.size := shifts[1].size - shared;
    IF cardinality(shifts) < 2 OR change.size < least_size THEN
        change.q_value := 1;
        RETURN ROW(change, NULL::float8);
    END IF;
    shown := shifts[1 + (shifts[2].distance > shifts[1].distance - 1e-12)::int];
    x := 1 + shown.is_flipped::int;
    change := ROW('dependency'::text, names[x], names[3 - x],
                  shown.x_value || ' -> ' || shown.y_value, shown.before, shown.after, change.size,
                  pgdep._shift_p(shifts[1]), NULL::text, NULL::float8);
    change.explanation := pgdep._shares_sentence(
        format('Where %s, %s', pgdep._claim(change.x, shown.x_value, bins[x]),
               pgdep._claim(change.y, shown.y_value, bins[3 - x])), change, only_added);
    RETURN ROW(change, shown.distance);
END
$$;

-- A change in mu, whose variance is taken at its most: that of EW coin tosses.
CREATE FUNCTION pgdep._mu_difference(before pgdep._pair_mu, after pgdep._pair_mu)
RETURNS pgdep._difference
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    size CONSTANT float8 :=
        round(1e12 * abs(greatest(0, after.mu) - greatest(0, before.mu))) / 1e12;
    variance CONSTANT float8 := 1 / (before.n * (1 - before.expected_pdep))
                                + 1 / (after.n * (1 - after.expected_pdep));
    change pgdep.change := ROW(
        'dependency'::text, after.x, after.y, NULL::text, before.mu, after.mu, size,
        2 * pgdep._probability(pgdep._log_normal_tail(size / sqrt(variance))),
        NULL::text, NULL::float8);
BEGIN
    change.explanation := pgdep._mu_sentence(change);
    RETURN ROW(change, 2 * size * size);
END
$$;

CREATE FUNCTION pgdep._either_way(x text, y text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY[least(x, y), greatest(x, y)]
$$;

-- What differs by more than chance, the largest first. With only_added, `after` stands for the
-- rows that it has beyond `before`. Values are compared only under the same bins.
CREATE FUNCTION pgdep._differences(
    before pgdep._digest, after pgdep._digest, only_added boolean DEFAULT false
) RETURNS SETOF pgdep._difference
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET enable_nestloop = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    alpha CONSTANT float8 := 0.05;
    -- A column whose values moved this much has too few left in common to tell of its pairs.
    replaced CONSTANT float8 := 0.8;
    rows_before CONSTANT float8 := round(before.n / coalesce(before.sample, 1));
    rows_after CONSTANT float8 := round(after.n / coalesce(after.sample, 1));
    differences pgdep._difference[];
    q_values float8[];
    difference pgdep._difference;
    place int;
BEGIN
    WITH columns AS MATERIALIZED (
        SELECT name, later.type, later.bins, earlier, later,
               earlier.bins IS NOT DISTINCT FROM later.bins AS is_alike
        FROM unnest(before.tallies) AS earlier JOIN unnest(after.tallies) AS later USING (name)
        WHERE earlier.n > 0 AND later.n > 0
    ), alike AS MATERIALIZED (
        SELECT name, type, bins,
               (SELECT pgdep._values_difference(earlier, later, only_added)) AS own
        FROM columns WHERE is_alike
    ), sized AS (
        SELECT name, type, bins, coalesce(((own).change).size, 0) AS size FROM alike
        WHERE coalesce(((own).change).size, 0) < replaced
    ), tables AS MATERIALIZED (
        SELECT later.x, later.y, pgdep._dependency_difference(
            ARRAY[later.x, later.y], ARRAY[x.type, y.type], ARRAY[x.bins, y.bins],
            CASE WHEN earlier.x = later.x THEN earlier.cells ELSE pgdep._flipped(earlier.cells) END,
            later.cells, least(x.size, y.size), only_added) AS joint
        FROM unnest(before.crosstabs) AS earlier
        JOIN unnest(after.crosstabs) AS later
          ON pgdep._either_way(earlier.x, earlier.y) = pgdep._either_way(later.x, later.y)
        JOIN sized AS x ON x.name = later.x JOIN sized AS y ON y.name = later.y
    ), scores AS (
        SELECT DISTINCT ON (pair) earlier, later
        FROM unnest(before.mus) AS earlier JOIN unnest(after.mus) AS later USING (x, y),
             pgdep._either_way(x, y) AS pair
        WHERE NOT only_added AND x IN (SELECT name FROM sized) AND y IN (SELECT name FROM sized)
          AND abs(earlier.mu) <= 1 AND abs(later.mu) <= 1 AND earlier.n > 0 AND later.n > 0
          AND earlier.expected_pdep < 1 AND later.expected_pdep < 1
          AND NOT EXISTS (SELECT FROM tables WHERE pgdep._either_way(tables.x, tables.y) = pair)
        ORDER BY pair, round(1e9 * abs(later.mu - earlier.mu)) DESC, x COLLATE "C"
    )
    SELECT array_agg(one) INTO differences FROM (
        SELECT pgdep._number_difference('rows', NULL, 'rows', rows_before, rows_after)
        -- Those of a sample are estimates, with a standard error.
        WHERE NOT only_added AND abs(rows_after - rows_before) > coalesce(4 * sqrt(
            rows_before / before.sample + rows_after / after.sample), 0)
        UNION ALL SELECT pgdep._nulls_difference(earlier, later, only_added)
        FROM columns WHERE (earlier).null_rows + (later).null_rows > 0
        UNION ALL SELECT own FROM alike WHERE ((own).change).kind IS NOT NULL
        UNION ALL SELECT joint FROM tables
        UNION ALL SELECT pgdep._mu_difference(earlier, later) FROM scores
    ) AS found (one);

    q_values := pgdep._q_values(ARRAY(SELECT (change).q_value FROM unnest(differences)));
    FOR place IN
        SELECT ordinality FROM unnest(differences) WITH ORDINALITY
        WHERE (change).size > 0 AND coalesce(q_values[ordinality], 0) <= alpha
        ORDER BY round(1e9 * (change).size) DESC, (change).kind DESC, (change).x COLLATE "C",
                 (change).y COLLATE "C"
    LOOP
        difference := differences[place];
        difference.change.q_value := q_values[place];
        difference.change.sample := after.sample;
        RETURN NEXT difference;
    END LOOP;
END
$$;
