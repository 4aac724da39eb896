-- Counts jobs of few cells. Each chunk of rows becomes a bitmap for every level, and a cell is the
-- number of bits that two bitmaps share. It holds two sets of _most_bits(), and the counts.
--
-- The counts are one vector, which adds over chunks. A task has a row in it for each level of its
-- anchor in each stratum, and a column for each level of its partner. The first row holds the
-- columns' totals and the last column the rows' totals, from which their own cells follow.

CREATE FUNCTION pgdep._task_length(fields pgdep._field[], task pgdep._task) RETURNS int
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    cells int := 1;
    place int;
BEGIN
    FOREACH place IN ARRAY task.given || task.anchor || task.partner LOOP
        cells := cells * fields[place].levels;
    END LOOP;
    RETURN cells;
END
$$;

CREATE FUNCTION pgdep._vector_length(fields pgdep._field[], tasks pgdep._task[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT sum(pgdep._task_length(fields, task)) FROM unnest(tasks) AS task
$$;

-- The vector of a chunk, which is a string for each word. A task with a missed value has a NULL.
-- It keeps the request's search_path, for pgvector.
CREATE FUNCTION pgdep._chunk_counts(
    strings bytea[], fields pgdep._field[], tasks pgdep._task[], vector_length int
) RETURNS bigint[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
    has_distance CONSTANT boolean := pgdep._has_distance();
    total CONSTANT bigint := length(strings[1]) / 8;
    -- A column's bitmaps follow the number in `before`.
    bitmaps "bit"[];
    totals bigint[];
    before int[];
    levels int[];
    missed int[] := '{}'::int[];
    planes varbit[];
    bitmap "bit";
    task pgdep._task;
    place int;
    places int[];
    anchors "bit"[];
    split "bit"[];
    sizes bigint[];
    counts bigint[] := array_fill(0::bigint, ARRAY[vector_length]);
    at int := 0;
    zero int;
    width int;
    rest bigint;
    n bigint;
BEGIN
    IF total IS NULL THEN
        RETURN NULL;
    END IF;
    FOR word IN 1 .. cardinality(strings) LOOP
        CONTINUE WHEN pgdep._bits_in_use(fields, word) IS NULL;
        planes := pgdep._bit_planes(strings[word], pgdep._bits_in_use(fields, word));
        FOR owner IN 1 .. cardinality(fields) LOOP
            CONTINUE WHEN fields[owner].word IS DISTINCT FROM word;
            before[owner] := at;
            levels[owner] := fields[owner].levels;
            rest := total;
            FOREACH bitmap IN ARRAY pgdep._code_bitmaps(planes, fields[owner]) LOOP
                at := at + 1;
                bitmaps[at] := bitmap;
                totals[at] := bit_count(bitmap);
                rest := rest - totals[at];
            END LOOP;
            IF rest > 0 THEN
                missed := missed || owner;
            END IF;
        END LOOP;
    END LOOP;

    at := 0;
    FOREACH task IN ARRAY tasks LOOP
        IF task.given || task.anchor IS DISTINCT FROM places THEN
            places := task.given || task.anchor;
            place := places[1];
            anchors := bitmaps[before[place] + 1:before[place] + levels[place]];
            sizes := totals[before[place] + 1:before[place] + levels[place]];
            FOREACH place IN ARRAY places[2:] LOOP
                split := '{}';
                FOR x IN 1 .. cardinality(anchors) LOOP
                    bitmap := CASE WHEN sizes[x] > 0 THEN anchors[x] END;
                    FOR y IN before[place] + 1 .. before[place] + levels[place] LOOP
                        split := array_append(split, bitmap & bitmaps[y]);
                    END LOOP;
                END LOOP;
                anchors := split;
                FOR x IN 1 .. cardinality(anchors) LOOP
                    sizes[x] := coalesce(bit_count(anchors[x]), 0);
                END LOOP;
            END LOOP;
        END IF;

        zero := before[task.partner];
        width := levels[task.partner];
        FOR y IN 1 .. width - 1 LOOP
            counts[at + y] := totals[zero + y];
        END LOOP;
        counts[at + width] := CASE WHEN NOT (places || task.partner) && missed THEN total END;
        FOR x IN 2 .. cardinality(sizes) LOOP
            at := at + width;
            rest := sizes[x];
            counts[at + width] := rest;
            bitmap := anchors[x];
            IF has_distance AND rest > 0 THEN
                FOR y IN 1 .. width - 1 LOOP
                    -- Two bitmaps differ in all their bits but those that they share.
                    counts[at + y] := (rest + totals[zero + y]
                                       - hamming_distance(bitmap, bitmaps[zero + y])::bigint) / 2;
                END LOOP;
            ELSE
                FOR y IN 1 .. width - 1 LOOP
                    EXIT WHEN rest = 0;
                    n := bit_count(bitmap & bitmaps[zero + y]);
                    counts[at + y] := n;
                    rest := rest - n;
                END LOOP;
            END IF;
        END LOOP;
        at := at + width;
    END LOOP;
    RETURN counts;
END
$$;

CREATE FUNCTION pgdep._added_vectors(a bigint[], b bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN ARRAY(SELECT unnest(a) + unnest(b));
END
$$;

CREATE AGGREGATE pgdep._vector_sum(bigint[]) (
    SFUNC = pgdep._added_vectors, STYPE = bigint[], PARALLEL = SAFE
);

-- The count tables in a vector, but for those with a missed value.
CREATE FUNCTION pgdep._bitmap_tables(counts bigint[], fields pgdep._field[], tasks pgdep._task[])
RETURNS SETOF pgdep._coded_table
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    task pgdep._task;
    top int;
    last int := 0;
    at int;
    levels int;
    width int;
    rest bigint;
    n bigint;
    zs int[];
    xs int[];
    ys int[];
    ns bigint[];
BEGIN
    FOR turn IN 1 .. cardinality(tasks) LOOP
        task := tasks[turn];
        levels := fields[task.anchor].levels;
        width := fields[task.partner].levels;
        top := last;
        last := top + pgdep._task_length(fields, task);
        CONTINUE WHEN counts[top + width] IS NULL;
        zs := '{}';
        xs := '{}';
        ys := '{}';
        ns := '{}';
        -- The first row comes last, when the others have been taken from it.
        FOR x IN REVERSE (last - top) / width - 1 .. 0 LOOP
            at := top + x * width;
            rest := counts[at + width];
            counts[top + width] := counts[top + width] - rest;
            FOR y IN 1 .. width LOOP
                EXIT WHEN rest = 0;
                n := CASE WHEN y < width THEN counts[at + y] ELSE rest END;
                CONTINUE WHEN n = 0;
                rest := rest - n;
                IF y < width THEN
                    counts[top + y] := counts[top + y] - n;
                END IF;
                zs := zs || (x / levels + 1);
                xs := xs || (x % levels + 1);
                ys := ys || y;
                ns := ns || n;
            END LOOP;
        END LOOP;
        RETURN NEXT ROW(turn, CASE WHEN task.given <> '{}' THEN zs END, xs, ys, ns);
    END LOOP;
END
$$;
