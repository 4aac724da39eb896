-- Describes a view of stored results, with the meanings of the columns that several have.
CREATE PROCEDURE pgdep._comment_on_view(
    name text, summary text, VARIADIC meanings text[] DEFAULT '{}'
) LANGUAGE plpgsql AS $$
BEGIN
    CALL pgdep._comment_on(name, summary, VARIADIC meanings || ARRAY[
        'source_schema', 'The source''s schema when it was measured, or pg_external.',
        'source_name', 'The source''s name when it was measured, or its label.',
        'run_id', 'The run. Those that start later have higher ids.',
        'computed_at', 'When the run started.',
        'previous_run_id', 'The same author''s last earlier run with the same options.',
        'previous_computed_at', 'When that run started.',
        'author', 'The role that made the run.',
        'where_sql', 'The run''s row filter. NULL if it has none.']);
END
$$;
