COMMENT ON TYPE pgdep.draw IS 'The measures of x predicting y, after one permutation of y.';
COMMENT ON COLUMN pgdep.draw.draw IS 'The permutation''s number, from 1.';
COMMENT ON COLUMN pgdep.draw.pdep IS
    'The chance that two rows drawn from one x level agree on the shuffled y.';
COMMENT ON COLUMN pgdep.draw.tau IS
    'The share of errors in guessing the shuffled y that x removes.';
COMMENT ON COLUMN pgdep.draw.mu IS 'tau corrected for chance. Its mean over permutations is 0.';
