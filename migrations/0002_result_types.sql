CREATE TYPE pgdep.dependency AS (
    x text, y text, tau float8, mu float8, pdep float8, direction text, p_value float8,
    n bigint, status text,
    pdep_y float8, expected_pdep float8, expected_tau float8, tau_reverse float8,
    mu_reverse float8, x_levels bigint, y_levels bigint,
    log10_p float8, q_value float8, coarse boolean, mu_low float8, mu_high float8,
    chi2 float8, dof bigint, chi2_p float8, cramers_v float8, theil_u float8, lambda float8,
    g3 float8,
    given text, unit text, x_bins text, y_bins text, null_rows bigint, sample float8, note text
);

CREATE TYPE pgdep.cell AS (
    x_value text, y_value text, n bigint, x_total bigint, y_total bigint,
    share float8, expected float8, lift float8
);

CREATE TYPE pgdep.implication AS (
    tt bigint, tf bigint, ft bigint, ff bigint,
    x_implies_y float8, y_implies_x float8, direction text
);

CREATE TYPE pgdep.plan_step AS (
    method text, pairs bigint, columns text[], estimated_rows bigint, estimated_seconds float8,
    query text
);
