"""The permutation distribution of pdep, drawn or enumerated from a count table."""
