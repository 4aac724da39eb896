CREATE TYPE pgdep.draw AS (draw int, pdep float8, tau float8, mu float8);
