-- Writes a segment's conditions: for the rows of the call, for the source, and for a person.

-- The range that some levels of an axis form, as its bounds with their signs. All are NULL if the
-- levels are named one by one.
CREATE FUNCTION pgdep._range_of(
    x pgdep._column, axis pgdep._axis, levels int[],
    OUT low text, OUT low_sign text, OUT high text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    first CONSTANT int := levels[1];
    last CONSTANT int := levels[cardinality(levels)];
BEGIN
    IF last > axis.in_order OR last - first >= cardinality(levels) THEN
        RETURN;
    ELSIF jsonb_typeof(x.bins) = 'array' THEN
        low_sign := '>';
        low := CASE WHEN first > 1
                    THEN x.bins ->> array_position(x.labels, axis.labels[first]) - 2 END;
        high := CASE WHEN last < axis.in_order
                     THEN x.bins ->> array_position(x.labels, axis.labels[last]) - 1 END;
    ELSIF x.bins IS NULL AND first < last THEN
        low_sign := '>=';
        low := CASE WHEN first > 1 THEN axis.labels[first] END;
        high := CASE WHEN last < axis.in_order THEN axis.labels[last] END;
    END IF;
END
$$;

-- The labels that a choice names: its own, or the others if they are fewer.
CREATE FUNCTION pgdep._named_labels(
    axis pgdep._axis, levels int[], OUT labels text[], OUT is_negated boolean
) LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT label FROM unnest(axis.labels) WITH ORDINALITY AS listed (label, level)
                 WHERE (level = ANY (levels)) <> is_negated), is_negated
    FROM (SELECT 2 * cardinality(levels) > cardinality(axis.labels)) AS shorter (is_negated)
$$;

CREATE FUNCTION pgdep._choice_sql(
    x pgdep._column, axis pgdep._axis, levels int[], is_shown boolean DEFAULT false
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    range CONSTANT record := pgdep._range_of(x, axis, levels);
    named CONSTANT record := pgdep._named_labels(axis, levels);
BEGIN
    IF coalesce(range.low, range.high) IS NULL THEN
        RETURN pgdep._is_among(x, x.level, named.labels, named.is_negated, is_shown);
    END IF;
    -- The edges of bins are in every query anyway, and need not be of the column's type.
    is_shown := is_shown OR x.bins IS NOT NULL;
    RETURN concat_ws(
        ' AND ',
        x.value || ' ' || range.low_sign || ' ' || pgdep._literal(range.low, x.type, is_shown),
        x.value || ' <= ' || pgdep._literal(range.high, x.type, is_shown),
        -- NaN is above every number.
        CASE WHEN range.high IS NULL AND 'NaN' = ANY (axis.labels)
             THEN x.value || ' <> ''NaN''' END);
END
$$;

CREATE FUNCTION pgdep._choice_words(x pgdep._column, axis pgdep._axis, levels int[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    range CONSTANT record := pgdep._range_of(x, axis, levels);
    named CONSTANT record := pgdep._named_labels(axis, levels);
    listed CONSTANT text := array_to_string(array_replace(named.labels, '', ''''''), ', ', 'NULL');
BEGIN
    RETURN CASE
        WHEN range.low IS NOT NULL AND range.high IS NOT NULL THEN format(
            '%s %s %s <= %s', range.low, replace(range.low_sign, '>', '<'), x.name, range.high)
        WHEN range.low IS NOT NULL THEN format('%s %s %s', x.name, range.low_sign, range.low)
        WHEN range.high IS NOT NULL THEN format('%s <= %s', x.name, range.high)
        WHEN cardinality(named.labels) > 1
            THEN format('%s %sin (%s)', x.name, CASE WHEN named.is_negated THEN 'not ' END, listed)
        ELSE format('%s is %s%s', x.name, CASE WHEN named.is_negated THEN 'not ' END, listed) END;
END
$$;

-- A boolean column for whether a row of the call is in a box. axes is by place.
CREATE FUNCTION pgdep._indicator(study pgdep._study, axes pgdep._axis[], box pgdep._box)
RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
DECLARE
    indicator pgdep._column;
BEGIN
    indicator := (
        SELECT pgdep._computed(
            string_agg(pgdep._choice_words(study.columns[place], axes[place], levels), ' and '),
            format('((%s) IS TRUE)', string_agg(
                pgdep._choice_sql(study.columns[place], axes[place], levels), ' AND ')),
            'boolean', 'boolean')
        FROM unnest(box.choices));
    indicator.made_of := ARRAY(
        SELECT unnest(study.columns[place].name || study.columns[place].made_of)
        FROM unnest(box.choices));
    RETURN indicator;
END
$$;

-- A choice as a condition on the source's own rows.
CREATE FUNCTION pgdep._own_condition(
    study pgdep._study, axis pgdep._axis, levels int[], is_shown boolean
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    followed CONSTANT pgdep._followed := study.followed[axis.place];
    x pgdep._column := study.columns[axis.place];
    asking record;
BEGIN
    IF followed.route IS NULL THEN
        RETURN pgdep._choice_sql(x, axis, levels, is_shown);
    END IF;
    x.level := (followed.own).level;
    x.value := (followed.own).value;
    asking := pgdep._asking_along(study.routes[followed.route]);
    -- A row that leads nowhere has the lowest count, and NULL for all else.
    IF (CASE followed.summary WHEN 'count' THEN 1
             ELSE array_position(axis.labels, NULL) END) = ANY (levels) THEN
        RETURN format('NOT %s(%s) IS NOT TRUE%s', asking.opening,
                      pgdep._choice_sql(x, axis, levels, is_shown), asking.closing);
    END IF;
    RETURN asking.opening || pgdep._choice_sql(x, axis, levels, is_shown) || asking.closing;
END
$$;

CREATE FUNCTION pgdep._box_condition(
    study pgdep._study, axes pgdep._axis[], box pgdep._box, is_shown boolean
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(pgdep._own_condition(study, axes[place], levels, is_shown), ' AND ')
    FROM unnest(box.choices)
$$;
