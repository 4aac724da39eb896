CREATE TYPE pgdep.relationship AS (
    mu float8, p_value float8, naive_p float8, entity_p float8, degree_p float8, pooled_p float8,
    cluster_p float8, parents bigint, children bigint, childless bigint, orphans bigint,
    share_tested float8, verdict text, explanation text,
    child text, x text, y text, q_value float8,
    parent text, via text, aggregate text, null_keys bigint, log10_p float8,
    x_bins text, y_bins text, note text
);
