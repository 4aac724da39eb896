"""The plumbing that calls pgdep's SQL functions, and the methods of `Database` by topic."""
