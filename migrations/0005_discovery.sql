CREATE TYPE pgdep.driver AS (
    x text, y text, mu float8, step int, gain float8, same_as text, leak boolean,
    identifier boolean, p_value float8, q_value float8, log10_p float8, gain_p float8,
    combined_mu float8, tau float8, n bigint, status text, x_levels bigint, unit text,
    x_bins text, y_bins text, sample float8, leading_values jsonb, note text
);

CREATE TYPE pgdep.functional_dependency AS (
    x text, y text, mu float8, exact boolean, violating_rows bigint, is_key boolean,
    n bigint, x_levels bigint, p_value float8, log10_p float8, x_columns text[], sample float8,
    note text
);

CREATE TYPE pgdep.violation AS (
    row_key jsonb, x_value text, y_value text, expected text, share float8, tied boolean,
    x_total bigint
);

CREATE TYPE pgdep.edge AS (
    x text, y text, mu float8, p_value float8, direction text, mu_reverse float8,
    log10_p float8, n bigint, tests int, unit text, x_bins text, y_bins text, sample float8,
    note text
);

CREATE TYPE pgdep.statistics_suggestion AS (
    ddl text, columns text[], mu float8, reason text, underestimate float8, sample float8
);
