CREATE TYPE pgdep.described_column AS (
    column_name text, data_type text, kind text, levels bigint, null_rows bigint, bins text,
    reason text
);

ALTER TYPE pgdep.cell ADD ATTRIBUTE sample float8;
ALTER TYPE pgdep.implication ADD ATTRIBUTE sample float8;
ALTER TYPE pgdep.draw ADD ATTRIBUTE sample float8;
