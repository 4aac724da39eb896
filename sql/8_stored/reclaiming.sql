-- Gives runs back the author or the table that they have lost, on the word of a role entitled to
-- say so: pgdep's owner, or else the table's.

CREATE FUNCTION pgdep._reclaim(caller oid, schema text, name text, heir_name text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    heir CONSTANT oid := (pgdep._named_role(coalesce(heir_name, pg_get_userbyid(caller)))).id;
    owns_pgdep CONSTANT boolean := pgdep._owns_pgdep(caller);
    source CONSTANT oid := pgdep._named_table(schema, name);
    owns_source CONSTANT boolean :=
        pg_has_role(caller, (SELECT relowner FROM pg_class WHERE oid = source), 'USAGE');
    adopted bigint[];
    linked bigint[];
BEGIN
    IF heir IS NULL OR NOT (owns_pgdep OR pg_has_role(caller, heir, 'USAGE')) THEN
        PERFORM pgdep._refuse(format('runs cannot be given to "%s"', heir_name),
                              'Name a role whose privileges you have.', '42501');
    END IF;

    WITH orphans AS (
        UPDATE pgdep._stored_runs SET author = pgdep._recorded_role(heir)
        WHERE source_schema = schema AND source_name = name AND pgdep._role_id(author) IS NULL
          -- A private run may have read more than the table.
          AND (owns_pgdep OR source_id IS NOT NULL AND pgdep._acts_as(caller, owner))
        RETURNING run_id)
    SELECT array_agg(run_id) INTO adopted FROM orphans;

    WITH strays AS (
        INSERT INTO pgdep._stored_links
        SELECT new.*
        FROM pgdep._stored_runs AS run LEFT JOIN pgdep._stored_links AS link USING (run_id),
             pgdep._new_link(run_id, source, source_columns, was_guarded IS NOT FALSE) AS new
        WHERE source_schema = schema AND source_name = name AND source IS NOT NULL
          AND (owns_pgdep OR owns_source AND pgdep._acts_as(caller, owner))
          AND (link.relation = source AND link.intact @> ARRAY(
                   SELECT unnest(source_columns) INTERSECT SELECT unnest(new.layout))) IS NOT TRUE
        ON CONFLICT (run_id) DO UPDATE
        SET (relation, relation_id, era, layout, intact) = (
            excluded.relation, excluded.relation_id, excluded.era, excluded.layout, excluded.intact)
        RETURNING run_id)
    SELECT array_agg(run_id) INTO linked FROM strays;
    RETURN (SELECT count(DISTINCT run_id) FROM unnest(adopted || linked) AS run_id);
END
$$;
