-- Decides which of two columns predicts the other better.

CREATE FUNCTION pgdep._is_true(label text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT label COLLATE "C" ~* E'^(true|1(\\.0*)?|y|yes|t)$'
$$;

-- The number of the true level, if a column has two values and just one of them reads as true.
CREATE FUNCTION pgdep._true_level(labels text[], first_null int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN coalesce(first_null - 1, cardinality(labels)) = 2
                     AND pgdep._is_true(labels[1]) <> pgdep._is_true(labels[2])
                THEN 2 - pgdep._is_true(labels[1])::int END
$$;

-- The rule with fewer exceptions gives the direction. cells holds no NULL.
CREATE FUNCTION pgdep._implication(cells pgdep._cells, x_true int[], y_true int[])
RETURNS pgdep.implication
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    rule pgdep.implication;
BEGIN
    SELECT coalesce(sum(n) FILTER (WHERE x AND y), 0), coalesce(sum(n) FILTER (WHERE x > y), 0),
           coalesce(sum(n) FILTER (WHERE x < y), 0), coalesce(sum(n) FILTER (WHERE NOT (x OR y)), 0)
    INTO rule.tt, rule.tf, rule.ft, rule.ff
    FROM (SELECT unnest(cells.x) = ANY (x_true), unnest(cells.y) = ANY (y_true), unnest(cells.n))
        AS cell (x, y, n);
    rule.x_implies_y := rule.tt::float8 / nullif(rule.tt + rule.tf, 0);
    rule.y_implies_x := rule.tt::float8 / nullif(rule.tt + rule.ft, 0);
    rule.direction := CASE WHEN rule.x_implies_y > rule.y_implies_x THEN 'x->y'
                           WHEN rule.x_implies_y < rule.y_implies_x THEN 'y->x' ELSE 'none' END;
    RETURN rule;
END
$$;

CREATE FUNCTION pgdep._reversed(direction text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE direction WHEN 'x->y' THEN 'y->x' WHEN 'y->x' THEN 'x->y' ELSE direction END
$$;

-- Which way a pair predicts better, whether or not that could be chance.
CREATE FUNCTION pgdep._leaning(
    forward pgdep.dependency, backward pgdep.dependency, cells pgdep._cells, has_nulls boolean
) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    x_true int;
    y_true int;
BEGIN
    IF forward.x_levels = 2 AND forward.y_levels = 2 AND cells.z IS NULL AND NOT has_nulls THEN
        x_true := pgdep._true_level(cells.x_labels, cells.x_null);
        y_true := pgdep._true_level(cells.y_labels, cells.y_null);
        IF x_true IS NOT NULL AND y_true IS NOT NULL THEN
            RETURN (pgdep._implication(cells, ARRAY[x_true], ARRAY[y_true])).direction;
        END IF;
    END IF;
    RETURN CASE WHEN forward.strength - backward.strength > 1e-12::float8 THEN 'x->y'
                WHEN backward.strength - forward.strength > 1e-12::float8 THEN 'y->x'
                ELSE 'none' END;
END
$$;

-- A pair has a direction only if one of its two p-values is evidence.
CREATE FUNCTION pgdep._direction(leaning text, p float8, reverse_p float8) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN least(p, reverse_p) <= 0.05::float8 THEN leaning ELSE 'none' END
$$;
