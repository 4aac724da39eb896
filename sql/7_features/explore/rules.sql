-- Finds the rules "x determines y" of one table, and boils them down to hierarchies.

CREATE TYPE pgdep._found_rule AS (x int, y int, mu float8, n bigint, levels bigint, broken bigint);

-- The rules that hold exactly or nearly, and not by chance. Each leaves out its rows with a NULL.
CREATE FUNCTION pgdep._table_rules(explored pgdep._explored, left_out text[])
RETURNS pgdep._found_rule[]
LANGUAGE sql STABLE AS $$
    WITH likely AS (
        SELECT DISTINCT least(x.place, y.place) AS a, greatest(x.place, y.place) AS b
        FROM unnest(explored.sketches) AS x, unnest(explored.sketches) AS y
        -- Some of x's pairs would differ in y by chance, and hardly any do.
        WHERE x.place <> y.place AND x.levels > 1 AND x.pairs * (1 - y.agreeing) >= 3
          AND x.follows[y.place] - y.agreeing >= 0.7 * (1 - y.agreeing)
          AND NOT ARRAY[x.name, y.name] && left_out
    )
    SELECT ARRAY(
        SELECT ROW(x, y, (result).mu, (result).n, (result).x_levels,
                   round((result).n * (1 - (result).g3)))::pgdep._found_rule
        FROM (SELECT array_agg(a) AS firsts, array_agg(b) AS seconds FROM likely
              HAVING count(*) > 0) AS pairs,
             pgdep._measure_pairs(explored.request, explored.columns, firsts, seconds),
             LATERAL (VALUES (first, second, forward), (second, first, backward))
                 AS ways (x, y, result)
        WHERE (result).mu >= 0.8 AND (result).n >= explored.rows / 10
          -- The first row of each x cannot break the rule. Of the others, a tenth may.
          AND (result).n * (1 - (result).g3) <= 0.1 * ((result).n - (result).x_levels)
          AND (result).p_value * cardinality(explored.columns) ^ 2 <= 0.01)
$$;

-- Whether a rule's x puts rows into groups. Amounts and times that seldom repeat do so by accident.
CREATE FUNCTION pgdep._is_a_grouping(x pgdep._sketch, rule pgdep._found_rule) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT rule.levels <= rule.n / 2 OR x.is_word
           OR pgdep._could_identify(x) AND pgdep._is_named_like_id(x.name)
$$;

-- The pairs of columns that determine each other and are NULL together, the earlier one first.
CREATE FUNCTION pgdep._twins(explored pgdep._explored, rules pgdep._found_rule[])
RETURNS TABLE (original int, twin int)
LANGUAGE sql IMMUTABLE AS $$
    SELECT min(there.x), there.y
    FROM unnest(rules) AS there JOIN unnest(rules) AS back ON (back.x, back.y) = (there.y, there.x)
    WHERE there.x < there.y AND there.broken + back.broken = 0
      AND (explored.sketches[there.x]).filled = (explored.sketches[there.y]).filled
    GROUP BY there.y
$$;

-- Chains of columns, each of which determines the next, and the columns off the chain that its
-- first one determines. A chain starts at each column that no earlier chain has.
CREATE FUNCTION pgdep._hierarchies(explored pgdep._explored, rules pgdep._found_rule[])
RETURNS TABLE (chain int[], others int[])
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    -- Following this order, no chain can come back to a column.
    finest_first CONSTANT int[] := ARRAY(
        SELECT place FROM unnest(explored.sketches) ORDER BY levels DESC, filled DESC, place);
    steps CONSTANT pgdep._found_rule[] := ARRAY(
        SELECT rule FROM unnest(rules) AS rule
        WHERE broken = 0 AND array_position(finest_first, x) < array_position(finest_first, y));
    chained int[] := '{}'::int[];
    root int;
    link int;
BEGIN
    FOREACH root IN ARRAY finest_first LOOP
        CONTINUE WHEN root = ANY (chained);
        chain := '{}';
        link := root;
        WHILE link IS NOT NULL LOOP
            chain := chain || link;
            link := (SELECT step.y FROM unnest(steps) AS step WHERE step.x = link
                     -- A column that is often NULL makes a poor link.
                     ORDER BY step.n >= 0.9 * max(step.n) OVER () DESC,
                              (SELECT count(*) FROM unnest(steps) WHERE x = step.y) DESC,
                              array_position(finest_first, step.y) LIMIT 1);
        END LOOP;
        CONTINUE WHEN cardinality(chain) = 1;
        others := ARRAY(SELECT y FROM unnest(steps) WHERE x = root AND y <> ALL (chain) ORDER BY y);
        chained := chained || chain;
        RETURN NEXT;
    END LOOP;
END
$$;

-- The broken rules that no other accounts for: the best for each y, and for each pair.
CREATE FUNCTION pgdep._near_rules(explored pgdep._explored, rules pgdep._found_rule[])
RETURNS SETOF pgdep._found_rule
LANGUAGE sql STABLE AS $$
    WITH near AS (
        SELECT * FROM unnest(rules) AS rule
        WHERE broken > 0 AND pgdep._could_identify(explored.sketches[x])
          -- x gives a middle column, which gives y at least as well.
          AND NOT EXISTS (
              SELECT FROM unnest(rules) AS first JOIN unnest(rules) AS second ON second.x = first.y
              WHERE (first.x, second.y) = (rule.x, rule.y)
                AND (second.levels, second.x) < (rule.levels, rule.x)
                AND (first.broken = 0 OR second.broken <= rule.broken))
    )
    SELECT DISTINCT ON (y) * FROM near
    WHERE NOT EXISTS (SELECT FROM unnest(rules) AS back WHERE (back.x, back.y) = (near.y, near.x)
                      AND back.broken > 0 AND (back.broken, back.x) < (near.broken, near.x))
      -- A quantity, such as a distance, nearly tells things apart without being meant to.
      AND CASE WHEN (explored.sketches[x]).high IS NULL THEN true
               ELSE (pgdep._columns(explored.request, pgdep._names_at(explored, ARRAY[x])))[1].role
                    <> 'quantity' END
    ORDER BY y, mu DESC, x
$$;
