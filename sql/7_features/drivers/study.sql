-- Measures each column against a target. Both drivers and segments start here.

CREATE TYPE pgdep._study AS (
    own_rows pgdep._request,    -- The source's rows that count.
    request pgdep._request,     -- The same, with the columns of followed tables.
    target pgdep._target,
    units pgdep._units,
    routes pgdep._route[],
    keys jsonb,                 -- Those of followed parents, which are units too.
    row_condition text,         -- What picks those from the source, in the caller's terms.
    notes jsonb,                -- What holds for every result.
    -- These are by place. The target follows the predictors in columns.
    columns pgdep._column[],
    followed pgdep._followed[],
    drivers pgdep.driver[],
    tables pgdep._cells[],
    design_effects float8[]
);

-- How many rows are worth one independent row, judged by a p-value by rows and by the honest one.
CREATE FUNCTION pgdep._design_effect(by_rows pgdep.dependency, honest pgdep.dependency)
RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(1, by_rows.log10_p / least(honest.log10_p, -0.3))
$$;

-- The study with the columns of the tables that it follows. wanted, unwanted and bins are the
-- parts of the columns, exclude and bins options that are meant for them.
CREATE FUNCTION pgdep._with_followed(
    study pgdep._study, wanted text[], unwanted text[], bins jsonb
) RETURNS pgdep._study
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most CONSTANT int := 500;
    offered CONSTANT pgdep._followed[] := ARRAY(
        SELECT pgdep._offered(study.request, study.routes[number], number, bins)
        FROM generate_subscripts(study.routes, 1) AS number);
    followed CONSTANT pgdep._followed[] := ARRAY(
        SELECT one FROM unnest(offered) AS one
        WHERE ((own).name = ANY (wanted)) IS NOT FALSE AND (own).name <> ALL (unwanted));
    joined record;
BEGIN
    PERFORM pgdep._refuse(
        format('the followed tables offer no column "%s"', left(name, 100)),
        'Write it as drivers lists it. Only the columns of parents take bins.', '42703')
    FROM (SELECT unnest(wanted || unwanted) EXCEPT SELECT (own).name FROM unnest(offered)
          UNION ALL
          (SELECT jsonb_object_keys(bins)
           EXCEPT SELECT (own).name FROM unnest(offered) WHERE summary IS NULL)) AS unknown (name);
    IF cardinality(followed) > most THEN
        PERFORM pgdep._refuse(
            format('follow adds %s columns, over the limit of %s', cardinality(followed), most),
            'Follow fewer joins, or choose some with the columns option.', '54011');
    ELSIF followed = '{}' THEN
        RETURN study;
    END IF;
    joined := pgdep._joined(study.request, study.routes, followed);
    study.request := joined.request;
    study.request.known := (study.own_rows).known;
    study.keys := joined.keys;
    study.followed := array_fill(NULL::pgdep._followed, ARRAY[cardinality(study.columns)])
                      || followed;
    study.columns := study.columns || joined.columns;
    RETURN study;
END
$$;

-- Some names, without others. NULL stays NULL.
CREATE FUNCTION pgdep._except(names text[], others text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT ARRAY(SELECT name FROM unnest(names) AS name WHERE (name = ANY (others)) IS NOT TRUE)
$$;

-- The rows and columns of a call. Unless nulls says otherwise, rows without a target are left out.
CREATE FUNCTION pgdep._unmeasured_study(
    request pgdep._request, y text, y_value text, wanted text[], unwanted text[], bins jsonb,
    nulls text, follow int
) RETURNS pgdep._study
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    routes CONSTANT pgdep._route[] := pgdep._routes(request.source, follow);
    far_bins CONSTANT text[] := pgdep._followed_names(request.source, routes, ARRAY(
        SELECT jsonb_object_keys(bins) WHERE jsonb_typeof(bins) = 'object'));
    far CONSTANT text[] := pgdep._followed_names(request.source, routes, wanted || unwanted);
    study pgdep._study;
    target pgdep._target;
BEGIN
    y := pgdep._column_name(request.source, y);
    IF y = ANY (request.given) THEN
        PERFORM pgdep._refuse('y is also in given',
                              'Nothing of it varies once it is given. Leave it out of given.');
    END IF;
    request.bins := pgdep._bins_by_name(
        request.source, CASE WHEN far_bins = '{}' THEN bins ELSE bins - far_bins END);
    request.exclude := pgdep._column_names(request.source, pgdep._except(unwanted, far)) || y;
    -- Bins are settled first, so that they are those of every other function.
    study.columns := pgdep._scanned_columns(request, pgdep._except(wanted, far));
    request.known := pgdep._countable_columns(request, y || request.given);
    target := pgdep._read_target(request, request.known[1], y_value);
    study.row_condition := '(' || request.where_sql
                           || CASE WHEN request.where_sql ~ '--' THEN E'\n)' ELSE ')' END;
    IF target.nulls > 0 AND lower(nulls) IS DISTINCT FROM 'level' THEN
        request := pgdep._where_present(request, target.y);
        study.notes :=
            pgdep._note('null_targets', jsonb_build_object('y', y, 'rows', target.nulls));
        study.row_condition := concat_ws(
            ' AND ', study.row_condition, (target.y).value || ' IS NOT NULL');
        target.nulls := 0;
    END IF;
    IF follow > 0 AND routes = '{}' THEN
        study.notes := pgdep._notes(study.notes, pgdep._note('nothing_to_follow'));
    END IF;
    study.target := target;
    request := pgdep._with_estimate(
        request, ARRAY(SELECT name FROM unnest(study.columns || request.known)));
    study.own_rows := request;
    study.request := request;
    study.routes := routes;
    RETURN pgdep._with_followed(
        study, pgdep._except(wanted, pgdep._except(wanted, far)),
        coalesce(pgdep._except(unwanted, pgdep._except(unwanted, far)), '{}'),
        (SELECT jsonb_object_agg(name, bins -> name) FROM unnest(far_bins) AS name));
END
$$;

-- The mean or commonest value of more children differs from that of fewer, even among like
-- children. So where their number goes with y, a summary must also matter at an equal number.
CREATE FUNCTION pgdep._at_equal_degree(study pgdep._study, results pgdep.dependency[])
RETURNS pgdep.dependency[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    request CONSTANT pgdep._request := study.request;
    target CONSTANT int := cardinality(study.columns);
    places CONSTANT int[] := ARRAY(
        SELECT ordinality FROM unnest(study.followed) WITH ORDINALITY AS one
        WHERE summary <> 'count' AND results[ordinality].p_value < 1 AND NOT EXISTS (
            SELECT FROM unnest(study.followed) WITH ORDINALITY AS other
            WHERE other.route = one.route AND other.summary = 'count'
              AND results[other.ordinality].p_value > 0.05));
    degrees CONSTANT pgdep._column[] := ARRAY(
        SELECT pgdep._computed('children', format('"pgdep rows %s"', number), 'bigint', 'integer')
        FROM generate_subscripts(study.routes, 1) AS number);
    tested record;
    result pgdep.dependency;
BEGIN
    IF places = '{}' THEN
        RETURN results;
    END IF;
    FOR tested IN
        SELECT id, forward FROM pgdep._count(
            request, study.columns || degrees || pgdep._countable_columns(request, request.given),
            ARRAY(SELECT ROW(x, x, target, target + study.followed[x].route || ARRAY(
                      SELECT target + cardinality(degrees) + generate_subscripts(request.given, 1)
                  ))::pgdep._job FROM unnest(places) AS x))
    LOOP
        result := results[tested.id];
        IF result.p_value < 0.01 AND (tested.forward).p_value > 0.01 THEN
            result.notes := pgdep._notes(pgdep._note('children_may_explain'), result.notes);
        END IF;
        result.p_value := greatest(result.p_value, (tested.forward).p_value);
        result.log10_p := greatest(result.log10_p, (tested.forward).log10_p);
        results[tested.id] := result;
    END LOOP;
    RETURN results;
END
$$;

-- The study with its drivers. The rows are coded once, for this and for the search that follows.
CREATE FUNCTION pgdep._measured_study(INOUT study pgdep._study, OUT coded pgdep._coded_rows)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kept_cells CONSTANT int := 12000;
    width CONSTANT int := cardinality(study.columns);
    are_coded CONSTANT int[] := ARRAY(
        SELECT ordinality FROM unnest(study.columns) WITH ORDINALITY
        WHERE kind <> 'unsupported' AND role NOT IN ('identifier', 'key'));
    others CONSTANT int[] :=
        ARRAY(SELECT generate_series(1, width) EXCEPT SELECT unnest(are_coded));
    given CONSTANT pgdep._column[] :=
        pgdep._countable_columns(study.request, (study.request).given);
    by_rows pgdep._pair[];
    honest pgdep._pair[];
    results pgdep.dependency[];
    q_values float8[];
    originals int[];
BEGIN
    study.columns := study.columns || (study.target).y;
    IF cardinality(are_coded) > 2 AND NOT (study.target).y.is_key THEN
        coded := pgdep._code_rows(study.request, study.columns || given, are_coded || ARRAY(
            SELECT generate_series(width + 1, width + 1 + cardinality(given))));
    END IF;
    by_rows := ARRAY(
        SELECT pair FROM (VALUES (are_coded, true), (others, false)) AS parts (places, is_coded),
             pgdep._measure_pairs(
                 study.request, study.columns, places,
                 array_fill(width + 1, ARRAY[cardinality(places)]), kept_cells,
                 CASE WHEN is_coded THEN coded END) AS pair
        ORDER BY first);
    study.units := pgdep._units(study.request, (SELECT max((forward).n) FROM unnest(by_rows)),
                                coalesce(study.keys, '[]'), study.columns);
    honest := pgdep._with_units(study.request, study.columns, by_rows, study.units);
    results := pgdep._at_equal_degree(study, ARRAY(SELECT forward FROM unnest(honest)));
    q_values := pgdep._q_values(
        ARRAY(SELECT CASE status WHEN 'ok' THEN p_value END FROM unnest(results)));
    originals := pgdep._duplicates(study.request, study.columns, results);
    FOR place IN 1 .. width LOOP
        results[place].q_value := q_values[place];
        study.tables[place] := by_rows[place].cells;
        study.design_effects[place] := pgdep._design_effect(by_rows[place].forward, results[place]);
        study.drivers[place] := pgdep._driver(
            study.columns[place], (study.target).y, results[place], by_rows[place].cells,
            study.columns[originals[place]].name);
    END LOOP;
END
$$;

-- The places of the columns that may take a step or form a segment.
CREATE FUNCTION pgdep._ordinary_places(study pgdep._study) RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(
        SELECT ordinality::int FROM unnest(study.drivers) WITH ORDINALITY
        WHERE status = 'ok' AND NOT leak AND NOT identifier AND same_as IS NULL
          AND (study.followed[ordinality].summary <> 'count' AND p_value > 0.01) IS NOT TRUE)
$$;
