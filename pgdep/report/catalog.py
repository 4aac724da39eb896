"""What the report asks of the catalog. Each query leaves out what the caller may not read."""

# The tables that a foreign key joins to the source, in either direction.
JOINS = """
    SELECT DISTINCT confrelid::regclass::text AS parent, conrelid::regclass::text AS child,
           confrelid = source AS is_parent, conrelid = source AS is_child
    FROM pg_catalog.pg_constraint, (SELECT {source}) AS named (source)
    WHERE contype = 'f' AND conparentid = 0 AND source IN (conrelid, confrelid)
      AND pg_catalog.has_table_privilege(conrelid, 'SELECT')
      AND pg_catalog.has_table_privilege(confrelid, 'SELECT')
    ORDER BY parent, child
"""
# The planner's estimate would tell of rows that a policy hides.
TABLES = """
    SELECT oid::regclass::text AS source, relname::text AS name,
           pg_catalog.cardinality(pgdep._readable_columns(oid)) AS columns,
           CASE WHEN reltuples >= 0 AND NOT pg_catalog.row_security_active(oid)
                THEN reltuples::bigint END AS rows
    FROM pg_catalog.pg_class WHERE oid = ANY (pgdep._tables_in($1, NULL, NULL)) ORDER BY relname
"""
FOREIGN_KEYS = """
    SELECT conrelid::regclass::text AS source, confrelid::regclass::text AS target,
           pgdep._attribute_names(conrelid, conkey) AS columns
    FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY ($1::text[]::regclass[])
      AND pg_catalog.has_any_column_privilege(confrelid, 'SELECT')
    ORDER BY source, columns
"""
