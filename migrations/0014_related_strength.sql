ALTER TYPE pgdep.relationship ADD ATTRIBUTE strength float8;
