CREATE TYPE pgdep.change AS (
    kind text, x text, y text, value text, before float8, after float8, size float8,
    q_value float8, explanation text, sample float8
);

CREATE TYPE pgdep.contribution AS (
    x text, x_value text, share_before float8, share_after float8,
    value_before float8, value_after float8, mix float8, rate float8,
    y_value text, overall_before float8, overall_after float8, score float8, note text, notes jsonb,
    sample float8
);

-- As much of a pgdep.dependency as a change in mu needs.
CREATE TYPE pgdep._pair_mu AS (x text, y text, mu float8, n bigint, expected_pdep float8);
