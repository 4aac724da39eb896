ALTER TYPE pgdep.plan_step
    ADD ATTRIBUTE estimated_memory_mb bigint, ADD ATTRIBUTE estimated_temp_mb bigint;
