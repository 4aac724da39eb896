-- The exact variance and third cumulant of the score EW - W when y is shuffled.
--
-- The score is a sum over pairs of different rows, of A[r,s] * B[r,s]. A is 1 / (the size of their
-- level of x) if they share one, and B is how alike they are in y. Shuffling permutes the rows of
-- B alone, so each moment is a sum over the ways in which two or three pairs can overlap, and each
-- term is a sum over A, times the same sum over B, over the number of ways to place its rows. With
-- R the row sums of a side's matrix M, eight sums cover every overlap:
--
--     s1, s2, s3   of M, and of its squared and cubed entries       rq    of R[r] * M[r,s]^2
--     r2, r3       of R^2 and R^3                                   rar   of R[r] * M[r,s] * R[s]
--     tri          of M[r,s] * M[s,t] * M[t,r]
--
-- Those terms nearly cancel. So each side is first split into a mean, an effect of each row, and a
-- remainder whose rows add up to zero. a and b are the sums of the squared and cubed row effects;
-- q, c and t are s2, s3 and tri of the remainder; e and f mix the two. The centring has 80
-- decimals, since it cancels too when one level holds nearly all rows.

-- The seven centred invariants (a, b, q, e, f, c, t) of a side's eight sums, for n >= 3.
CREATE FUNCTION pgdep._centred(
    n numeric, s1 numeric, s2 numeric, s3 numeric, r2 numeric, r3 numeric, rq numeric,
    rar numeric, tri numeric
) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    k CONSTANT numeric := n - 2;
    r CONSTANT numeric(200, 80) := round(s1, 80) / n;
    m CONSTANT numeric(200, 80) := r / (n - 1);
    a CONSTANT numeric(200, 80) := r2 - r * s1;
    b CONSTANT numeric(200, 80) := r3 - r * (3 * r2 - 2 * r * s1);
    g CONSTANT numeric(200, 80) := rq - r * s2 - 2 * m * a;
    u CONSTANT numeric(200, 80) := rar - r * (2 * r2 - r * s1) + m * a;
    q CONSTANT numeric(200, 80) := s2 - m * s1 - 2 * a / k;
    e CONSTANT numeric := u + 2 * b / k;
    f CONSTANT numeric := g - (2 * u + n * b / k) / k;
    c CONSTANT numeric(200, 80) :=
        s3 - m * (3 * s2 - 2 * m * s1) - (6 * g - (6 * u + 4 * (n - 1) * b / k) / k) / k;
    t CONSTANT numeric(200, 80) :=
        tri - m * (3 * (r2 - s2) - 2 * m * k * s1)
        + (6 * f - (3 * (n - 4) * e - (6 * n - 16) * b / k) / k) / k;
BEGIN
    -- Rounding turns what is left of an exact zero into zero.
    RETURN ARRAY[a, b, q, e, f, c, t]::numeric(160, 40)[];
END
$$;

-- The invariants of a matrix of inner products, times `scale`, as a y side: one of distances.
CREATE FUNCTION pgdep._as_distances(centred float8[], n float8, scale float8) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    h CONSTANT float8 := n / 2;
BEGIN
    RETURN ARRAY[centred[1] * (h * scale) ^ 2, centred[2] * (h * scale) ^ 3, centred[3] * scale ^ 2,
                 centred[4] * h ^ 2 * scale ^ 3, centred[5] * h * scale ^ 3, centred[6] * scale ^ 3,
                 centred[7] * scale ^ 3];
END
$$;

-- The variance and third cumulant of EW - W, and the size of the latter's lumpy part.
CREATE FUNCTION pgdep._cumulants(
    n float8, x float8[], y float8[], OUT k2 float8, OUT k3 float8, OUT lumpy float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    k CONSTANT float8 := n - 2;
    n3 CONSTANT float8 := n * (n - 1) * k;
    cc CONSTANT float8 := x[6] * y[6];
    w CONSTANT float8 := (x[7] - 2 * x[6]) * (y[7] - 2 * y[6]);
    smooth CONSTANT float8 := 8 * x[7] * y[7] / n3;
    -- A term whose denominator would be zero is left out.
    n4 CONSTANT float8 := n3 * nullif(n - 3, 0);
    n5 CONSTANT float8 := n4 * nullif(n - 4, 0);
BEGIN
    k2 := 4 * x[1] * y[1] / (k * k * (n - 1))
          + coalesce(2 * x[3] * y[3] / (n * nullif(n - 3, 0)), 0);
    k3 := 8 * n * x[2] * y[2] / (k ^ 4 * (n - 1))
          + coalesce(24 * x[4] * y[4] * (n - 1) / (k * n4) + smooth + (4 * k + 24) * cc / n3
                     + (56 * cc + 24 * (x[6] - x[7]) * (y[6] - y[7])) / n4, 0)
          + coalesce((24 * x[5] * y[5] * n * k + 48 * w) / n5, 0)
          + coalesce(64 * w / (n5 * nullif(n - 5, 0)), 0);
    lumpy := abs(k3 - smooth);
END
$$;
