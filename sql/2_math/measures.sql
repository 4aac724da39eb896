-- Turns a count table into its measures and its test by rows.

-- The measures and the test of x predicting y.
CREATE FUNCTION pgdep._dependency(sums pgdep._sums, x_levels bigint, y_levels bigint)
RETURNS pgdep.dependency
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    normal_975 CONSTANT float8 := 1.959963984540054;
    result pgdep.dependency;
    log_p float8 := 0;
    reach float8;
BEGIN
    result.n := sums.n;
    result.x_levels := x_levels;
    result.y_levels := y_levels;
    result.status := CASE
        WHEN sums.n = 0 THEN 'empty'
        WHEN y_levels = 1 THEN 'constant_y'
        WHEN x_levels = 1 THEN 'constant_x'
        WHEN x_levels = sums.n THEN 'key_x'
        WHEN y_levels = sums.n THEN 'key_y'
        WHEN (sums.first).k2 = 0 THEN 'untestable'
        ELSE 'ok' END;
    result.pdep := 1 - sums.w / sums.n;
    result.pdep_y := 1 - sums.v / sums.n;
    result.expected_pdep := 1 - sums.ew / sums.n;
    result.g3 := 1 - sums.misses / sums.n;
    IF sums.v > 0 THEN
        result.tau := greatest(0, 1 - sums.w / sums.v);
        result.expected_tau := greatest(0, 1 - sums.ew / sums.v);
        result.mu := pgdep._mu(sums.d, sums.ew);
        result.strength := pgdep._strength(sums);
        result.theil_u := least(1, sums.information / sums.entropy);
        result.lambda := 1 - sums.misses / sums.blind_misses;
    END IF;
    IF sums.dof > 0 THEN
        result.chi2 := sums.chi2;
        result.dof := sums.dof;
        result.cramers_v := least(1, sqrt(sums.chi2 / sums.largest_chi2));
    END IF;

    IF result.status = 'ok' THEN
        log_p := pgdep._log_p_of(sums);
        -- The interval fails near a functional dependency.
        IF sums.w >= 10 AND sums.w_variance IS NOT NULL THEN
            reach := normal_975 * sqrt(greatest(0, sums.w_variance) + sums.k2) / sums.ew;
            result.mu_low := greatest(0, result.mu - reach);
            result.mu_high := greatest(0, least(1, result.mu + reach));
        END IF;
    END IF;
    result.p_value := pgdep._probability(log_p);
    result.naive_p := result.p_value;
    result.log10_p := log_p / ln(10::float8);
    result.q_value := CASE result.status WHEN 'ok' THEN result.p_value END;
    result.coarse := result.status = 'ok' AND pgdep._is_coarse((sums.first).k2, (sums.first).kh);
    RETURN result;
END
$$;

-- A count table measured both ways, without names. x and y are margins that the caller has already.
CREATE FUNCTION pgdep._evaluate(
    cells pgdep._cells, drop_nulls boolean,
    x pgdep._margin DEFAULT NULL, y pgdep._margin DEFAULT NULL,
    OUT forward pgdep.dependency, OUT backward pgdep.dependency, OUT sums pgdep._both_sums
) LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    null_rows bigint := 0;
    complete pgdep._gains;
BEGIN
    IF coalesce(cells.x_null, cells.y_null, cells.z_null) IS NOT NULL THEN
        null_rows := pgdep._null_rows(cells);
    END IF;
    IF drop_nulls AND null_rows > 0 THEN
        cells := pgdep._without_nulls(cells);
        sums := pgdep._table_sums(cells);
    ELSE
        sums := pgdep._table_sums(cells, x, y);
    END IF;

    forward := pgdep._dependency(sums.forward, sums.x_levels, sums.y_levels);
    backward := pgdep._dependency(sums.backward, sums.y_levels, sums.x_levels);
    forward.tau_reverse := backward.tau;
    backward.tau_reverse := forward.tau;
    forward.mu_reverse := backward.mu;
    backward.mu_reverse := forward.mu;
    forward.strength_reverse := backward.strength;
    backward.strength_reverse := forward.strength;
    forward.null_rows := null_rows;
    backward.null_rows := null_rows;
    forward.direction := pgdep._direction(
        pgdep._leaning(forward, backward, cells, null_rows > 0 AND NOT drop_nulls),
        forward.p_value, backward.p_value);
    backward.direction := pgdep._reversed(forward.direction);
    IF forward.dof IS NOT NULL THEN
        forward.chi2_p := pgdep._probability(
            pgdep._log_gamma_tail(forward.dof / 2::float8, forward.chi2 / 2));
        backward.chi2_p := forward.chi2_p;
    END IF;

    IF null_rows > 0 AND NOT drop_nulls
       AND (pgdep._nulls_may_carry(forward) OR pgdep._nulls_may_carry(backward)) THEN
        complete := pgdep._gains_without_nulls(cells);
        forward.notes := pgdep._nulls_note(forward, complete, 1);
        backward.notes := pgdep._nulls_note(backward, complete, 2);
    END IF;
END
$$;
