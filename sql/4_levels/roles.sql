-- Decides what each column is to a person, from the catalog and its profile.

-- A column with more values is counted only if it is named. Its pairs would be very large.
CREATE FUNCTION pgdep._most_levels() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 100000;

-- The distinct values of all rows, by Chao and Lin's estimate for a sample without replacement.
CREATE FUNCTION pgdep._likely_levels(profile pgdep._profile) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT profile.seen + CASE WHEN profile.share = 1 OR profile.singles = 0 THEN 0 ELSE
        profile.singles ^ 2
        / (2 * profile.doubles + profile.singles * profile.share / (1 - profile.share)) END
$$;

-- Why whole numbers of over 20 values are a quantity or are not. variety is levels over rows.
CREATE FUNCTION pgdep._judged_wholes(
    source regclass, plain pgdep._column, profile pgdep._profile, variety float8,
    OUT is_quantity boolean, OUT reason text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    named CONSTANT text := pgdep._name_suggests(plain.name);
    lowest CONSTANT float8 := profile.wholes[1];
    highest CONSTANT float8 := profile.wholes[cardinality(profile.wholes)];
    sign text;
BEGIN
    reason := pgdep._declared_role(source, plain.name);
    -- A year may be part of a primary key.
    IF reason = 'primary_key' AND named = 'quantity' AND NOT plain.is_key THEN
        reason := NULL;
    END IF;
    reason := coalesce(reason, CASE
        WHEN named = 'code' THEN 'named_as_code'
        WHEN named = 'quantity' THEN NULL
        WHEN plain.is_key THEN 'unique'
        WHEN profile.wholes IS NULL THEN 'long_numbers'
        WHEN variety > 0.9 AND highest - lowest < 1.5 * profile.rows / profile.share THEN 'sequence'
        WHEN lowest >= 1e8 AND highest < 10 * lowest THEN 'long_numbers' END);
    is_quantity := reason IS NULL;
    IF is_quantity THEN
        -- Numbers that leave no gaps may have been handed out in turn.
        sign := CASE WHEN profile.wholes IS NULL THEN 'varied'
                     WHEN variety > 0.5
                          AND pgdep._likely_levels(profile) < 0.85 * (highest - lowest)
                         THEN 'varied'
                     ELSE pgdep._sign_of_quantity(profile.wholes, profile.counts) END;
        reason := coalesce(sign, CASE named WHEN 'quantity' THEN 'named_as_quantity' END, 'even');
        is_quantity := reason NOT IN ('jagged', 'even');
    END IF;
END
$$;

-- A column with its role, the reason for it, and what its profile says of its repeats.
CREATE FUNCTION pgdep._with_role(
    request pgdep._request, plain pgdep._column, profile pgdep._profile
) RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_whole_source CONSTANT boolean := profile.share = 1;
    levels CONSTANT float8 := pgdep._likely_levels(profile);
    variety CONSTANT float8 := levels * profile.share / nullif(profile.present, 0);
    -- Values of other types may be equal although their texts differ.
    is_distinct CONSTANT boolean := plain.is_key OR is_whole_source AND request.weight IS NULL
        AND profile.seen = profile.rows AND profile.rows > 1
        AND (plain.kind <> 'other' OR plain.type IN ('uuid', 'numeric')
             OR request.kind = 'stand_in');
    wholes record;
BEGIN
    plain.levels := levels;
    plain.repeats := (profile.squares - profile.present) / nullif(profile.rows, 0) / profile.share;
    plain.may_be_entity := false;
    IF profile.cuts IS NOT NULL THEN
        IF plain.role = 'time' THEN
            RETURN plain;
        ELSIF plain.kind = 'continuous' AND profile.wholes IS NULL THEN
            plain.role := 'quantity';
            plain.reason := CASE WHEN plain.type IN ('interval', 'money') THEN 'type'
                                 ELSE 'fractions' END;
            RETURN plain;
        END IF;
        wholes := pgdep._judged_wholes(request.source, plain, profile, variety);
        plain.reason := wholes.reason;
        IF wholes.is_quantity THEN
            plain.role := 'quantity';
            RETURN plain;
        END IF;
        plain.is_serial := plain.reason IN ('serial', 'sequence') OR plain.is_key;
    ELSIF pgdep._has_ranges(plain) AND plain.role <> 'time' THEN
        plain.reason := 'few_values';
    END IF;

    IF is_whole_source AND (profile.present = 0 OR profile.seen = 1
                            AND profile.present = profile.rows) THEN
        plain.role := 'constant';
        plain.reason := 'one_value';
    ELSIF is_distinct THEN
        plain.role := 'key';
        plain.reason := CASE WHEN plain.is_key THEN 'unique' ELSE 'distinct' END;
    -- The more values there are, the more often each must occur to describe anything.
    ELSIF levels > 20 AND variety > 0.9 OR levels > 100 AND variety > 0.5
          OR levels > 10000 AND variety > 0.22 THEN
        plain.role := 'identifier';
        plain.reason := 'seldom_repeats';
    ELSIF levels > pgdep._most_levels() THEN
        plain.role := 'identifier';
        plain.reason := 'many_values';
    END IF;
    plain.is_key := is_distinct;
    plain.may_be_entity := coalesce(plain.role <> 'time' AND plain.repeats >= 0.1 AND (
        levels >= 100 OR profile.present ^ 2 >= 20 * profile.squares), false);
    RETURN plain;
END
$$;
