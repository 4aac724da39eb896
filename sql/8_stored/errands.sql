-- Forgets, reclaims, shares and unshares. As with a refresh, the caller inserts a request into a
-- view. Its first trigger says who is asking, and its second acts with the owner's rights.

CREATE OR REPLACE VIEW pgdep._errands AS
SELECT NULL::text AS action, NULL::text AS schema, NULL::text AS name, NULL::text AS role,
       NULL::int AS keep, NULL::oid AS caller, NULL::bigint AS changed
WHERE false;

CREATE OR REPLACE FUNCTION pgdep._sign_errand() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    NEW.caller := pgdep._caller();
    RETURN NEW;
END
$$;

CREATE OR REPLACE FUNCTION pgdep._run_errand() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgdep._check_trigger(TG_RELID, 'pgdep._errands'), pgdep._keep_up();
    CASE NEW.action
        WHEN 'forget' THEN NEW.changed := pgdep._forget(NEW.caller, NEW.schema, NEW.name, NEW.keep);
        WHEN 'reclaim' THEN
            NEW.changed := pgdep._reclaim(NEW.caller, NEW.schema, NEW.name, NEW.role);
        WHEN 'share' THEN PERFORM pgdep._share(NEW.caller, NEW.schema, NEW.name, NEW.role);
        WHEN 'unshare' THEN
            NEW.changed := pgdep._unshare(NEW.caller, NEW.schema, NEW.name, NEW.role);
    END CASE;
    PERFORM pgdep._keep_up();
    RETURN NEW;
END
$$;

CREATE OR REPLACE TRIGGER step_1_sign INSTEAD OF INSERT ON pgdep._errands
FOR EACH ROW EXECUTE FUNCTION pgdep._sign_errand();
CREATE OR REPLACE TRIGGER step_2_run INSTEAD OF INSERT ON pgdep._errands
FOR EACH ROW EXECUTE FUNCTION pgdep._run_errand();

CREATE FUNCTION pgdep._errand(action text, source text, role text, keep int DEFAULT NULL)
RETURNS bigint
LANGUAGE sql AS $$
    INSERT INTO pgdep._errands
    SELECT action, schema, name, role, keep FROM pgdep._stored_source(source) RETURNING changed
$$;

CREATE OR REPLACE FUNCTION pgdep.forget(source text, keep int DEFAULT 0) RETURNS bigint
LANGUAGE sql AS $$SELECT pgdep._errand('forget', source, NULL, keep)$$;
CREATE OR REPLACE FUNCTION pgdep.forget(source regclass, keep int DEFAULT 0) RETURNS bigint
LANGUAGE sql AS 'SELECT pgdep.forget(source::pg_catalog.text, keep)';
CALL pgdep._comment_on_overloads('forget',
    'Deletes all but the newest `keep` of your runs of a source, or of each role''s if you own the '
    'table, and returns how many went.');

CREATE OR REPLACE FUNCTION pgdep.reclaim(source text, author text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$SELECT pgdep._errand('reclaim', source, author)$$;
CREATE OR REPLACE FUNCTION pgdep.reclaim(source regclass, author text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS 'SELECT pgdep.reclaim(source::pg_catalog.text, author)';
CALL pgdep._comment_on_overloads('reclaim',
    'Ties a source''s runs to the table that now has its name, gives those whose author is gone to '
    'you or to `author`, and returns how many changed.');

CREATE OR REPLACE FUNCTION pgdep.share(source text, reader text) RETURNS void
LANGUAGE sql AS $$SELECT pgdep._errand('share', source, reader)$$;
CREATE OR REPLACE FUNCTION pgdep.share(source regclass, reader text) RETURNS void
LANGUAGE sql AS 'SELECT pgdep.share(source::pg_catalog.text, reader)';
CALL pgdep._comment_on_overloads('share',
    'Lets a role and its members see your past and future runs of a source, values included.');

CREATE OR REPLACE FUNCTION pgdep.unshare(source text, reader text) RETURNS boolean
LANGUAGE sql AS $$SELECT pgdep._errand('unshare', source, reader)::pg_catalog.int4::boolean$$;
CREATE OR REPLACE FUNCTION pgdep.unshare(source regclass, reader text) RETURNS boolean
LANGUAGE sql AS 'SELECT pgdep.unshare(source::pg_catalog.text, reader)';
CALL pgdep._comment_on_overloads('unshare',
    'Takes back what pgdep.share gave, and returns whether there was such a share.');
