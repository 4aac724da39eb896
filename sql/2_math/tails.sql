-- Tail probabilities, as natural logarithms: PostgreSQL raises an error where exp() underflows.

CREATE FUNCTION pgdep._probability(log_p float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN log_p < -708 THEN 0 ELSE exp(log_p) END
$$;

-- ln(e^a + e^b), where NULL stands for a term of zero.
CREATE FUNCTION pgdep._log_sum(a float8, b float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN greatest(a, b) + CASE WHEN abs(a - b) < 40 THEN ln(1 + exp(-abs(a - b))) ELSE 0 END;
END
$$;

-- ln(x^a e^-x / Gamma(a + 1)), by Stirling's series, in a form that stays exact for large a.
CREATE FUNCTION pgdep._log_gamma_kernel(a float8, x float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    raised float8 := a;
    factor float8 := 1;
    r float8;
BEGIN
    WHILE raised < 10 LOOP
        raised := raised + 1;
        factor := factor * raised;
    END LOOP;
    r := 1 / (raised * raised);
    RETURN a * ln(x / raised) + (raised - x) - (raised - a) * ln(raised) + ln(factor)
           - ln(2 * pi() * raised) / 2
           - (1 - r * (1 / 30.0::float8 - r * (1 / 105.0::float8
              - r * (1 / 140.0::float8 - r / 99)))) / (12 * raised);
END
$$;

-- ln Q(a, x), the regularised upper incomplete gamma function.
CREATE FUNCTION pgdep._log_gamma_tail(a float8, x float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    euler CONSTANT float8 := 0.5772156649015329;
    i float8 := 0;
    term float8 := 1;
    total float8 := 1;
    c float8 := 1e100;
    d float8;
BEGIN
    IF x <= 0 THEN
        RETURN 0;
    ELSIF a > 1e9 THEN
        -- Wilson and Hilferty's cube root, where the expansions below would take too long.
        RETURN pgdep._log_normal_tail((cbrt(x / a) - 1 + 1 / (9 * a)) * 3 * sqrt(a));
    ELSIF x > a + 1 OR a < 0.01 AND x > 0.01 THEN
        -- Legendre's continued fraction, by Lentz's method.
        d := 1 / (x + 1 - a);
        total := d;
        LOOP
            i := i + 1;
            d := 1 / (x + 1 - a + 2 * i + i * (a - i) * d);
            c := x + 1 - a + 2 * i + i * (a - i) / c;
            total := total * c * d;
            EXIT WHEN abs(c * d - 1) < 1e-14::float8;
        END LOOP;
        RETURN pgdep._log_gamma_kernel(a, x) + ln(a * total);
    ELSIF a < 1e-9 THEN
        RETURN ln(a * (x - x * x / 4 - euler - ln(x)));
    END IF;
    WHILE term > total * 1e-16::float8 LOOP
        i := i + 1;
        term := term * x / (a + i);
        total := total + term;
    END LOOP;
    RETURN ln(1 - pgdep._probability(pgdep._log_gamma_kernel(a, x)) * total);
END
$$;

CREATE FUNCTION pgdep._log_normal_tail(z float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    beyond CONSTANT float8 := pgdep._log_gamma_tail(0.5, z * z / 2) - ln(2::float8);
BEGIN
    RETURN CASE WHEN z >= 0 THEN beyond ELSE ln(1 - pgdep._probability(beyond)) END;
END
$$;

-- The upper tail at d of a Pearson type III variable with mean 0 and these cumulants, corrected
-- for continuity by half of the step kh / k2.
CREATE FUNCTION pgdep._log_tail(d float8, k2 float8, k3 float8, kh float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    z CONSTANT float8 := (d - kh / k2 / 2) / sqrt(k2);
    skew CONSTANT float8 := k3 / k2 / sqrt(k2);
BEGIN
    IF skew < 0.001::float8 THEN
        RETURN pgdep._log_normal_tail(z);
    END IF;
    RETURN pgdep._log_gamma_tail(4 / (skew * skew), 4 / (skew * skew) + 2 * z / skew);
END
$$;

-- Whether the null distribution's steps are so wide that the closed form is only a guide.
CREATE FUNCTION pgdep._is_coarse(k2 float8, kh float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT kh > k2 * sqrt(k2) / 4
$$;
