-- Proposes the references that nobody declared. No pair of columns is joined for that: each key is
-- read once, for some values of all the columns that could refer to it.

-- How well a column fits one column of a key.
CREATE TYPE pgdep._fit AS (
    child regclass, via text, parent regclass, key_name text,
    evidence float8,
    is_telling boolean      -- Whether the name or the values speak for it, and not only the range.
);

-- The fits to one column of a key. names holds the evidence of each column's name.
CREATE FUNCTION pgdep._fits_to(
    request pgdep._request, key pgdep._sketch, children regclass[], sketches pgdep._sketch[],
    names float8[]
) RETURNS SETOF pgdep._fit
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    present CONSTANT jsonb := (
        SELECT jsonb_object_agg(value, true) FROM pgdep._read(
            request,
            format('SELECT DISTINCT %1$s FROM %2$s WHERE %1$s = ANY ($1)',
                   key.spelling, request.relation),
            ARRAY(SELECT DISTINCT unnest(pgdep._with_decoys(one)) FROM unnest(sketches) AS one))
            AS looked_up (value text COLLATE "default"));
BEGIN
    RETURN QUERY
    SELECT child, (one).name, request.source, key.name, by_name + containment + range - misses,
           by_name >= 5 OR containment >= 5
    FROM (SELECT unnest(children), unnest(sketches), unnest(names)) AS listed (child, one, by_name),
         pgdep._value_evidence(one, key, present)
    WHERE present ?| (one).probes AND (matches > 1 OR by_name >= 5);
END
$$;

CREATE FUNCTION pgdep._fits(tables pgdep._explored[], keys pgdep._table_key[])
RETURNS SETOF pgdep._fit
LANGUAGE sql STABLE AS $$
    WITH columns AS MATERIALIZED (
        SELECT source, rows, one, pgdep._name_stems(one.name) AS stems,
               pgdep._name_stems(explored.name) AS table_stems,
               one.high IS NOT NULL AND NOT pgdep._is_named_like_id(one.name) AS may_measure,
               (source, ARRAY[one.name]) IN (SELECT source, names FROM unnest(keys)) AS is_key,
               one.name, one.family, one.width, one.high::float8, row_number() OVER () AS id
        FROM unnest(tables) AS explored, unnest(sketches) AS one
        WHERE pgdep._could_identify(one)
    ), pairs AS (
        SELECT key.id AS key_id, child.id, by_name,
               child.high IS NULL OR row_number() OVER (
                   PARTITION BY child.id ORDER BY by_name DESC, abs(child.high - key.high), key.id
               ) <= 20 AS is_tried  -- A number is in too many keys to try them all.
        FROM columns AS key JOIN columns AS child USING (family),
             pgdep._name_evidence(
                 child.name, child.stems, child.may_measure, key.name,
                 -- A schema may give all its keys one name.
                 CASE WHEN NOT child.is_key THEN key.stems END,
                 key.table_stems, child.source = key.source, cardinality(tables)) AS by_name
        WHERE (key.source, key.name) IN (SELECT source, unnest(names) FROM unnest(keys))
          AND child.id <> key.id
          AND (child.high IS NOT NULL OR child.width BETWEEN key.width / 3 AND key.width * 3)
    )
    SELECT fit.*
    FROM (SELECT key_id, array_agg(id) AS ids, array_agg(by_name) AS names
          FROM pairs WHERE is_tried GROUP BY key_id) AS tried
    JOIN columns AS key ON key.id = key_id
    JOIN unnest(tables) AS parent USING (source),
    -- Gathered for one key at a time, since all keys' copies of the probes would fill the memory.
    LATERAL (SELECT array_agg(source) AS children, array_agg(one) AS sketches,
                    array_agg(names[array_position(ids, id)]) AS by_names
             FROM columns WHERE id = ANY (ids)) AS listed,
    pgdep._fits_to(parent.request, key.one, children, listed.sketches, by_names) AS fit
$$;

CREATE FUNCTION pgdep._proposed_references(
    tables pgdep._explored[], keys pgdep._table_key[], declared pgdep._reference[]
) RETURNS SETOF pgdep._reference
LANGUAGE sql STABLE AS $$
    WITH sizes AS (
        SELECT source, rows FROM unnest(tables)
    ), parts AS (
        -- A key of one column may have several referrers in a table. A longer one takes the best.
        SELECT DISTINCT ON (parent, names, child, turn, alone) fit.*, names, standing, turn, alone
        FROM unnest(keys) AS key, unnest(names) WITH ORDINALITY AS part (name, turn),
             pgdep._fits(tables, keys) AS fit,
             LATERAL (SELECT CASE WHEN cardinality(names) = 1 THEN via END) AS single (alone)
        WHERE (parent, key_name) = (source, name) AND evidence > -2.5
          AND (alone IS NOT NULL OR child <> parent)
        ORDER BY parent, names, child, turn, alone, evidence DESC, via
    ), whole AS (
        SELECT parent, names, standing, child, array_agg(via ORDER BY turn) AS via,
               sum(evidence) - (standing = 'other')::int AS evidence,
               bool_or(is_telling) AS is_telling
        FROM parts GROUP BY parent, names, standing, child, alone
        HAVING count(DISTINCT via) = cardinality(names)
    ), plausible AS (
        SELECT whole.*, above.rows,
               lead(evidence) OVER best AS runner_up, row_number() OVER best AS rank
        FROM whole JOIN sizes AS above ON above.source = parent
        JOIN sizes AS below ON below.source = child
        -- Serial keys are all alike, and of two tables that share a key the larger is the parent.
        WHERE (NOT EXISTS (SELECT FROM unnest(keys) WHERE source = child AND names <@ via)
               OR is_telling AND above.rows >= below.rows)
          AND NOT EXISTS (SELECT FROM unnest(declared) AS known
                          WHERE known.child = whole.child AND known.via @> whole.via)
        WINDOW best AS (PARTITION BY child, via ORDER BY evidence DESC, above.rows DESC, parent)
    ), chosen AS (
        SELECT * FROM plausible
        WHERE rank = 1 AND evidence > 0
          AND (is_telling OR evidence > coalesce(runner_up, -1) + 0.5)
    )
    SELECT parent, names, child, via FROM chosen
    WHERE NOT EXISTS (
        SELECT FROM chosen AS back
        WHERE (back.child, back.via, back.parent) = (chosen.parent, chosen.names, chosen.child)
          AND (back.evidence, chosen.parent) > (chosen.evidence, back.parent))
      -- A column that matches a lesser key of a table which is referred to anyway is a copy.
      AND (standing <> 'other' OR (parent, child) NOT IN (
          SELECT parent, child FROM chosen WHERE standing <> 'other'
          UNION SELECT parent, child FROM unnest(declared)))
$$;

CREATE FUNCTION pgdep._joining(reference pgdep._reference) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._matching(reference, pgdep._qualified('parent', reference.parent_key),
                           pgdep._qualified('child', reference.via))
$$;

CREATE FUNCTION pgdep._orphans_query(
    reference pgdep._reference, parent pgdep._request, child pgdep._request
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT %1$s FROM %2$s AS child WHERE ROW(%1$s) IS NOT NULL '
                  'AND NOT EXISTS (SELECT FROM %3$s AS parent WHERE %4$s)',
                  pgdep._name_list(reference.via), child.relation, parent.relation,
                  pgdep._joining(reference))
$$;

-- Whether a declared reference was never validated. Under row security, a hidden parent would only
-- seem to be missing.
CREATE FUNCTION pgdep._may_have_orphans(reference pgdep._reference) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT bool_or(convalidated) AND NOT row_security_active(reference.parent)
    FROM pg_constraint
    WHERE contype = 'f' AND (conrelid, confrelid) = (reference.child, reference.parent)
      AND pgdep._attribute_names(conrelid, conkey) = reference.via
$$;
