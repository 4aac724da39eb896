-- Draws the rows by which columns are judged. Which rows depends on the source and its filter
-- alone: not on the columns asked for, the call's own sample, or the planner's statistics.

CREATE FUNCTION pgdep._sample_rows() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 5000;

-- Addresses drawn at random, with replacement, from the first `slots` of each page. Evenly spaced
-- ones would never meet two rows of an entity that is stored together.
CREATE FUNCTION pgdep._addresses(pages bigint, slots int, draws int) RETURNS tid[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ('{"(' || string_agg((hash % pages)::text || ',' || (1 + hash / pages % slots)::text,
                                ')","(') || ')"}')::tid[]
    FROM (SELECT hashint4extended(generate_series(1, draws), slots) & 9223372036854775807)
        AS drawn (hash)
$$;

CREATE FUNCTION pgdep._at_addresses(request pgdep._request, pages bigint, slots int, draws int)
RETURNS pgdep._request
LANGUAGE sql STABLE AS $$
    -- The planner takes a subquery's array to be short, and so fetches the rows by address.
    SELECT pgdep._where(request, format(
        'ctid = ANY ((SELECT pgdep._addresses(%s, %s, %s))::tid[])', pages, slots, draws))
$$;

-- The pages of one heap up to its last row. Empty ones at its end do not count, since a bulk load
-- leaves some and VACUUM removes them. NULL for other sources, and below `fewest`.
CREATE FUNCTION pgdep._pages_in_use(request pgdep._request, fewest int) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    pages bigint := (SELECT min(own) FROM pgdep._page_counts(request) AS own HAVING count(*) = 1);
    stretch bigint := 16;
    last_used bigint;
BEGIN
    WHILE pages >= fewest AND last_used IS NULL LOOP
        SELECT page INTO last_used FROM pgdep._read(request, format(
            $sql$SELECT (max(ctid)::text::point)[0]::bigint FROM %s
                 WHERE ctid >= '(%s,0)' AND ctid < '(%s,0)'$sql$,
            request.relation, greatest(0, pages - stretch), pages)) AS tail (page bigint);
        pages := pages - stretch;
        stretch := 4 * stretch;
    END LOOP;
    RETURN CASE WHEN last_used + 1 >= fewest THEN last_used + 1 END;
END
$$;

-- A sample of a large heap, at a cost that does not grow with it. NULL if the source is none, or
-- if too few of its addresses hold a row that the request wants.
CREATE FUNCTION pgdep._sample_by_address(
    request pgdep._request, OUT drawn pgdep._request, OUT share float8
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    trial_draws CONSTANT int := 1500;
    most_draws CONSTANT int := 4 * pgdep._sample_rows();
    pages CONSTANT bigint := pgdep._pages_in_use(request, fewest => 100);
    -- The smallest row takes 28 bytes. The trial finds how many slots are in use.
    slots int := current_setting('block_size')::int / 28;
    hits int;
    rows float8;
    draws float8;
BEGIN
    IF pages IS NULL THEN
        RETURN;
    END IF;
    SELECT n::int, n::float8 * pages * slots / trial_draws, last::int INTO hits, rows, slots
    FROM pgdep._read(request, 'SELECT count(*), max((ctid::text::point)[1]) ' || pgdep._rows_from(
        pgdep._at_addresses(request, pages, slots, trial_draws))) AS trial (n bigint, last float8);
    IF hits < 20 OR rows <= 2 * pgdep._sample_rows() THEN
        RETURN;
    END IF;
    slots := slots + 1 + slots / hits;
    draws := -pages * slots * ln(1 - pgdep._sample_rows() / rows);
    IF draws <= 4 * most_draws THEN
        drawn := pgdep._at_addresses(request, pages, slots, least(draws, most_draws)::int);
        share := 1 - exp(-least(draws, most_draws) / (pages * slots));
    END IF;
END
$$;

-- SQL for a hash of a row that has no address, from the first columns that are quick to hash.
CREATE FUNCTION pgdep._row_hash(source regclass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'hash_record_extended(ROW(' || pgdep._name_list(ARRAY(
        SELECT listed.name
        FROM unnest(pgdep._readable_columns(source)) WITH ORDINALITY AS listed (name, place),
             pgdep._column_type(source, listed.name) AS type
        WHERE type.category IN ('B', 'D', 'E', 'S') AND type.id < 16384
           OR type.name IN ('smallint', 'integer', 'bigint', 'real', 'double precision', 'numeric',
                            'uuid')
        ORDER BY type.category = 'S', place LIMIT 16)) || '), 0)'
$$;

-- The sample, and its share of the request's rows, which is NULL if none can be drawn. Where it is
-- drawn by `hash`, equal rows are drawn all or none, so that its reader must check it.
CREATE FUNCTION pgdep._fixed_sample(
    request pgdep._request, OUT drawn pgdep._request, OUT share float8, OUT hash text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    by_address record;
BEGIN
    request := pgdep._unsampled(request);
    by_address := pgdep._sample_by_address(request);
    IF by_address.share IS NOT NULL THEN
        drawn := by_address.drawn;
        share := by_address.share;
        RETURN;
    END IF;
    drawn := request;
    share := pgdep._sample_rows() / greatest(1, pgdep._counted_rows(request))::float8;
    IF share >= 0.5 THEN
        share := 1;
        RETURN;
    END IF;
    drawn.sample := share;
    drawn.seed := 0;
    drawn.drawn_by := pgdep._way_to_draw(request);
    IF drawn.drawn_by = 'values' THEN
        hash := CASE WHEN request.kind = 'view' THEN pgdep._row_hash(request.source) END;
        drawn := CASE WHEN hash IS NULL THEN request
                      ELSE pgdep._where(request, pgdep._is_drawn(drawn, hash)) END;
        share := CASE WHEN hash IS NOT NULL THEN share END;
    END IF;
END
$$;
