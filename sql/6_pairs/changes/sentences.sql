-- Words the rows of compare and of the view changes.

CREATE FUNCTION pgdep._as_percent(share float8) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    -- Enough decimals that a near miss does not pass for none or all.
    SELECT trim_scale(round(100 * share::numeric, greatest(
        1, ceil(-log(nullif(least(share, 1 - share), 0)))::int - 2))) || '%'
$$;

CREATE FUNCTION pgdep._with_commas(n float8) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT regexp_replace(n::numeric::text, E'\\d(?=(\\d{3})+$)', E'\\&,', 'g')
$$;

-- That a column has a value, or lies between two cut points.
CREATE FUNCTION pgdep._claim(name text, label text, bins jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT name || ' is ' || CASE
        WHEN label = '' THEN 'empty'
        WHEN jsonb_typeof(bins) IS DISTINCT FROM 'array' OR label !~ '^[(]' THEN label
        WHEN label ~ '^[(],'
            THEN CASE WHEN is_time THEN 'up to ' ELSE 'at most ' END || btrim(label, '(,]')
        WHEN label ~ ',[)]$'
            THEN CASE WHEN is_time THEN 'after ' ELSE 'above ' END || btrim(label, '(,)')
        ELSE 'in ' || label END
    FROM (SELECT label ~ '[0-9]{4}-[0-9]{2}-') AS told (is_time)
$$;

-- How often a claim holds.
CREATE FUNCTION pgdep._shares_sentence(claim text, change pgdep.change, only_added boolean)
RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT format('%s in %s of %s, against %s before.', claim, pgdep._as_percent(change.after),
                  CASE WHEN only_added THEN 'the added rows' ELSE 'rows' END,
                  pgdep._as_percent(change.before))
$$;

CREATE FUNCTION pgdep._number_sentence(things text, change pgdep.change) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT format('The number of %s %s from %s to %s.', things,
                  CASE WHEN change.after > change.before THEN 'rose' ELSE 'fell' END,
                  pgdep._with_commas(change.before), pgdep._with_commas(change.after))
$$;

CREATE FUNCTION pgdep._mu_sentence(change pgdep.change) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT format('%s predicts %s with a mu of %s, against %s before.', change.x, change.y,
                  round(change.after::numeric, 2), round(change.before::numeric, 2))
$$;

-- state is gone, new or retyped.
CREATE FUNCTION pgdep._column_sentence(name text, state text, old_type text, type text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT format('The column %s is %s.', name, CASE state
        WHEN 'retyped' THEN format('of type %s, and was of type %s', type, old_type) ELSE state END)
$$;

-- What the columns of a change mean, for its type and for the view.
CREATE FUNCTION pgdep._change_meanings() RETURNS text[]
LANGUAGE sql IMMUTABLE RETURN ARRAY[
    'kind', 'rows, column, nulls, values or dependency.',
    'x', 'The column that changed. In a dependency, the one within whose values y changed.',
    'y', 'The other column of a dependency.',
    'value', 'The value or range whose share moved most. In a dependency, one of x and one of y.',
    'before', 'That share in the earlier rows. Without a value: the count, NULL rate or mu.',
    'after', 'The same in the later rows.',
    'size', 'From 0 to 1: the share of the rows that would have to change to undo it.',
    'q_value', 'The p-value by rows, adjusted for all comparisons by Benjamini-Hochberg.',
    'explanation', 'The change in a sentence.'];

CALL pgdep._comment_on('change', 'One way in which two sets of rows differ.',
                       VARIADIC pgdep._change_meanings());
