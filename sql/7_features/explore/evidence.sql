-- Weighs the evidence that a column refers to a key. Each kind is the log of a rough odds ratio,
-- so they add up, and a sum above 0 favours the reference.

-- A name's words, without their plural endings and without a last one such as id.
CREATE FUNCTION pgdep._name_stems(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(
        SELECT regexp_replace(word[1], '(?<=..)(ie|e|s|y)+$', '')
        FROM lower(regexp_replace(name COLLATE "default", '(?<=[a-z])(?=[A-Z])', '_', 'g'))
                 AS snake,
             regexp_matches(regexp_replace(snake, '(id|key|code|[^a-z](no|nr|number|fk))$', ''),
                            '[[:alpha:]]+', 'g') AS word)
$$;

-- What a column's name says. `rivals` is the number of tables, any of which could fit by chance.
CREATE FUNCTION pgdep._name_evidence(
    name text, stems text[], may_measure boolean, key_name text, key_stems text[],
    table_stems text[], is_own_table boolean, rivals int
) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        -- Such as c1 or column_2, which say nothing either way.
        WHEN name ~* '^(.|col|column|field|var)_?[0-9]+$' THEN -ln(greatest(rivals, 8) / 4.0)
        WHEN is_own_table AND name ~* 'parent|manager|reports_?to|supervisor' THEN 5
        WHEN stems[cardinality(stems)] IN (table_stems[cardinality(table_stems)],
                                           key_stems[cardinality(key_stems)])
            -- A number named like a table, such as num_orders, may well count its rows.
            THEN CASE WHEN may_measure AND name <> key_name THEN 0
                      ELSE 5 + (stems @> table_stems)::int + (stems <@ table_stems)::int END
        WHEN length(stems[1]) > 3 AND starts_with(table_stems[1], stems[1]) THEN 1
        ELSE -2 - ln(greatest(rivals, 8) / 4.0) END::float8
$$;

-- How much likelier it is to find a share of some values if they refer to a key than by chance.
CREATE FUNCTION pgdep._containment_evidence(probes float8, share float8, chance float8)
RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    -- Halved, since chance is only estimated, and capped, so that names can settle a tie.
    SELECT CASE WHEN share <= chance THEN 0 ELSE least(15, probes / 2 * (
        share * ln(share / chance)
        + CASE WHEN share < 1 THEN (1 - share) * ln((1 - share) / (1 - chance)) ELSE 0 END)) END
$$;

-- Every serial key contains small integers. But the values that refer to it also end where it ends,
-- and are spread over it, while those of a quantity thin out.
CREATE FUNCTION pgdep._range_evidence(
    key_low numeric, key_high numeric, low numeric, high numeric, mean numeric, probes bigint
) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT ln(greatest(abs(key_high), 1) / (1 + abs(key_high - high) + abs(key_low - low)))::float8
           - 6 * greatest(0, abs((mean - (key_low + key_high) / 2) / (1 + key_high - key_low))
                             - 0.3 / sqrt(probes))::float8
$$;

-- The values to look up in a key. Each number also has a decoy, one above it: how many decoys are
-- found tells how many values would be by chance.
CREATE FUNCTION pgdep._with_decoys(one pgdep._sketch) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT one.probes || ARRAY(SELECT (value::numeric + 1)::text FROM unnest(one.probes) AS value
                               WHERE one.high IS NOT NULL)
$$;

-- What a column's values say, given as the keys of `found` those that the key has. There is no row
-- if it lacks too many.
CREATE FUNCTION pgdep._value_evidence(one pgdep._sketch, key pgdep._sketch, found jsonb)
RETURNS TABLE (matches bigint, containment float8, range float8, misses float8)
LANGUAGE sql IMMUTABLE AS $$
    SELECT matches,
           pgdep._containment_evidence(probes, matches::float8 / probes, CASE
               WHEN one.high IS NOT NULL THEN (decoys + 1.0) / probes
               WHEN one.is_word THEN greatest(0.01, 0.3 ^ least(one.width, 9))
               -- Dates and the like fill their range.
               ELSE 1 END),
           coalesce(pgdep._range_evidence(key.low, key.high, low, high, mean, matches), 0),
           CASE WHEN share < 1 THEN 1 + 10 * (1 - share) ELSE 0 END
    FROM (
        SELECT count(*) AS probes, count(*) FILTER (WHERE is_found) AS matches,
               count(*) FILTER (WHERE found ? (number + 1)::text) AS decoys,
               greatest(avg(is_found::int), sum(n * is_found::int) / sum(n))::float8 AS share,
               avg(number) FILTER (WHERE is_found) AS mean,
               -- Values that run on past the key count against it, and far markers do not.
               min(number) FILTER (WHERE is_found OR number > 0) AS low,
               max(number) FILTER (WHERE is_found OR number < 2 * key.high) AS high
        FROM (SELECT n, found ? value AS is_found,
                     CASE WHEN one.high IS NOT NULL THEN value::numeric END AS number
              FROM unnest(one.probes, one.probe_rows) AS probe (value, n) OFFSET 0) AS probed
    ) AS tally
    WHERE share >= 0.6
$$;
