ALTER TYPE pgdep.driver ADD ATTRIBUTE combined_strength float8;

CREATE TYPE pgdep.segment AS (
    segment text, condition text, columns text[], n bigint, y_value text, value float8,
    overall float8, median float8, low float8, high float8, q_value float8, y text, share float8,
    unit text, sample float8, note text, notes jsonb
);
