"""Commands: permutation tests."""
