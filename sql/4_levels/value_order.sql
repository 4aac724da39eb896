-- Renumbers one side of a count table in the order of its values, which counting need not keep.
CREATE FUNCTION pgdep._sorted_side(
    request pgdep._request, side pgdep._column, INOUT numbers int[], INOUT labels text[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    ranks numeric[];
    old_numbers int[];
BEGIN
    IF side.labels IS NOT NULL THEN
        ranks := ARRAY(SELECT array_position(side.labels, unnest(labels)));
    ELSIF side.kind = 'integer' OR side.bins = '"year"' THEN
        ranks := labels::numeric[];
    ELSIF pgdep._has_ranges(side) THEN
        ranks := pgdep._literal_ranks(request, side, labels, side.type);
    ELSIF side.kind = 'other' THEN
        ranks := ARRAY(
            SELECT enumsortorder FROM unnest(labels) WITH ORDINALITY AS listed (label, place)
            LEFT JOIN pg_enum ON enumlabel = label AND pgdep._type_name(enumtypid) = side.type
            ORDER BY place);
    END IF;
    SELECT array_agg(place), array_agg(label) INTO old_numbers, labels
    FROM (SELECT place, label FROM unnest(labels) WITH ORDINALITY AS listed (label, place)
          ORDER BY ranks[place], label COLLATE "C") AS sorted;
    numbers := ARRAY(SELECT array_position(old_numbers, unnest(numbers)));
END
$$;
