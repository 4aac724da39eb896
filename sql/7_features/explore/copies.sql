-- Finds the columns that repeat the values of another, in their own row or in their parent's.

CREATE TYPE pgdep._copy AS (
    reference pgdep._reference,     -- NULL within one table.
    name text,
    original text,
    rows_from text,                 -- The rows compared, as child and parent.
    differs text,                   -- The condition under which one of them is an exception.
    compared bigint,
    exceptions bigint
);

-- The condition that a copy is not its original. Only numbers and times of one type are compared
-- as they are, since any two texts can be, whatever their types and collations.
CREATE FUNCTION pgdep._differing(copy pgdep._column, original pgdep._column, alias text)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._is_present(copy, format('child.%I', copy.name)) || ' AND ' || CASE
        WHEN copy.type = original.type AND copy.kind IN ('integer', 'boolean', 'continuous')
        THEN format('child.%I IS DISTINCT FROM %s.%I', copy.name, alias, original.name)
        ELSE format('%s IS DISTINCT FROM %s', pgdep._spelling(copy, 'child', NULL),
                    pgdep._spelling(original, alias, NULL)) END
$$;

-- How often two columns, by their places, hold the same value in a few rows, and how often they
-- would by chance. Each row is one bit.
CREATE FUNCTION pgdep._likely_copies(
    child pgdep._explored, parent pgdep._explored, alias text, joining text, wanted float8
) RETURNS TABLE (place int, original int, agreement float8, chance float8)
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._read(child.request, pgdep._fill($sql$
        WITH drawn AS (
            SELECT set_bit(0::bit(256), row_number() OVER ()::int - 1, 1) AS mark,
                   ARRAY[{{own}}] AS own, ARRAY[{{theirs}}] AS theirs
            FROM (SELECT {{names}} {{rows}}) AS child {{join}} LIMIT 256
        ), own AS (
            SELECT place, value, bit_or(mark) AS rows,
                   sum(count(*)) OVER (PARTITION BY place)::float8 AS filled
            FROM drawn, unnest(own) WITH ORDINALITY AS own (value, place)
            WHERE value IS NOT NULL GROUP BY place, value
        ), theirs AS (
            SELECT original, value, bit_or(mark) AS rows,
                   count(*) / sum(count(*)) OVER (PARTITION BY original)::float8 AS share
            FROM drawn, unnest(theirs) WITH ORDINALITY AS theirs (value, original)
            WHERE value IS NOT NULL GROUP BY original, value
        )
        SELECT place::int, original::int, sum(bit_count(own.rows & theirs.rows)) / filled,
               sum(bit_count(own.rows) * share) / filled
        FROM own JOIN theirs USING (value) GROUP BY place, original, filled
        $sql$, jsonb_build_object(
        'own', (SELECT string_agg(pgdep._spelling(one, 'child'), ', ')
                FROM unnest(child.columns) AS one),
        'theirs', (SELECT string_agg(pgdep._spelling(one, alias), ', ')
                   FROM unnest(parent.columns) AS one),
        'names', pgdep._name_list(pgdep._readable_columns(child.source)),
        'rows', pgdep._rows_from(pgdep._some_rows(child, wanted)),
        'join', joining)))
        AS alike (place int, original int, agreement float8, chance float8)
$$;

-- The copies of a parent's columns or, without a reference, of earlier columns of the same table.
CREATE FUNCTION pgdep._copies(
    child pgdep._explored, parent pgdep._explored, reference pgdep._reference
) RETURNS SETOF pgdep._copy
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Of the rows that would differ by chance, at most this share may. Two columns of one table,
    -- such as two addresses, are often alike without being meant to be.
    tolerance CONSTANT float8 := CASE WHEN reference IS NULL THEN 0.02 ELSE 0.2 END;
    least_evidence CONSTANT int := 10;
    alias CONSTANT text := CASE WHEN reference IS NULL THEN 'child' ELSE 'parent' END;
    joining CONSTANT text :=
        ' JOIN ' || (parent.request).relation || ' AS parent ON ' || pgdep._joining(reference);
    source CONSTANT text := format('FROM %s AS child%s', (child.request).relation, joining);
    -- So that 200 rows have a parent, however many have none.
    wanted CONSTANT float8 := 200.0 * child.sampled / (
        SELECT greatest(coalesce(min(filled), child.sampled), 1)
        FROM unnest(child.sketches) WHERE name = ANY (reference.via));
    candidates pgdep._copy[];
    chances float8[];
    tallies text;
    counts bigint[];
    one pgdep._copy;
BEGIN
    SELECT array_agg(ROW(reference, own.name, theirs.name, source, differs, 0, 0)::pgdep._copy),
           array_agg(chance),
           string_agg(format('count(child.%I), count(*) FILTER (WHERE %s)', own.name, differs), ',')
    INTO candidates, chances, tallies
    FROM (SELECT *, row_number() OVER (PARTITION BY place ORDER BY agreement DESC, original) AS rank
          FROM pgdep._likely_copies(child, parent, alias, joining, wanted)) AS likely
    JOIN unnest(child.sketches) AS own USING (place)
    JOIN unnest(parent.sketches) AS theirs ON theirs.place = original,
    pgdep._differing(child.columns[own.place], parent.columns[original], alias) AS differs
    WHERE rank <= 3 AND chance < 1
      AND 1 - agreement <= (1.5 * tolerance + 0.05) * (1 - chance)
      AND CASE WHEN reference IS NULL THEN original < own.place
               ELSE own.name <> ALL (reference.via)
                    AND theirs.name <> ALL (reference.parent_key) END;
    IF candidates IS NULL THEN
        RETURN;
    END IF;

    SELECT * INTO counts FROM pgdep._read(child.request, format(
        'SELECT ARRAY[%s] %s', tallies, source)) AS counted (counts bigint[]);
    FOR turn IN 1 .. cardinality(candidates) LOOP
        one := candidates[turn];
        one.compared := counts[2 * turn - 1];
        one.exceptions := counts[2 * turn];
        IF one.compared * (1 - chances[turn])
           >= greatest(least_evidence, one.exceptions / tolerance) THEN
            RETURN NEXT one;
        END IF;
    END LOOP;
END
$$;
