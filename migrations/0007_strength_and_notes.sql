ALTER TYPE pgdep.dependency
    ADD ATTRIBUTE strength float8, ADD ATTRIBUTE strength_reverse float8,
    ADD ATTRIBUTE naive_p float8, ADD ATTRIBUTE notes jsonb;
ALTER TYPE pgdep.driver ADD ATTRIBUTE strength float8, ADD ATTRIBUTE notes jsonb;
ALTER TYPE pgdep.edge ADD ATTRIBUTE strength float8;

-- The planner's estimates are open to every role, and would give the scores away.
ALTER TABLE pgdep._stored_pairs
    ADD strength float8, ADD strength_reverse float8, ADD naive_p float8, ADD notes jsonb,
    ALTER strength SET STATISTICS 0, ALTER strength_reverse SET STATISTICS 0,
    ALTER naive_p SET STATISTICS 0, ALTER notes SET STATISTICS 0;
