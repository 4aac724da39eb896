CREATE TYPE pgdep.described_column AS (
    column_name text, data_type text, kind text, levels bigint, null_rows bigint, bins text,
    reason text
);
