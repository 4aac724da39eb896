-- Writes parts of a bin's expression in the forms that postgres_fdw sends to a shard.

-- postgres_fdw keeps back a call that takes text in a collation that no foreign column gave it.
-- Two collations in conflict leave none, so it sends a call that takes the text written here.
CREATE DOMAIN pgdep._posix_text AS text COLLATE "POSIX";

CREATE FUNCTION pgdep._sendable_text(word text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format('(%L::name::text || ''''::pgdep._posix_text)', word)
$$;

-- SQL for a part of a date or time, in a form that a shard can be sent.
CREATE FUNCTION pgdep._date_part(request pgdep._request, plain pgdep._column, part text)
RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    zone CONSTANT text := current_setting('TimeZone');
    moment text := plain.level;
BEGIN
    IF request.kind <> 'shards' THEN
        RETURN format('date_part(%L, %s)', part, moment);
    ELSIF plain.type = 'date' THEN
        moment := moment || '::timestamp';
    -- timezone() would read a zone such as CET as the abbreviation, which has no summer time.
    ELSIF plain.type = 'timestamp with time zone' AND length(zone) < 64
          AND (zone IN ('UTC', 'GMT') OR zone NOT IN (SELECT abbrev FROM pg_timezone_abbrevs)) THEN
        moment := format('timezone(%s, %s)', pgdep._sendable_text(zone), moment);
    END IF;
    RETURN format('date_part(%s, %s)', pgdep._sendable_text(part), moment);
END
$$;

-- SQL for coalesce(), which postgres_fdw does not send.
CREATE FUNCTION pgdep._coalesce(request pgdep._request, value text, otherwise int) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format(CASE request.kind
                       WHEN 'shards' THEN 'CASE WHEN %1$s IS NULL THEN %2$s ELSE %1$s END'
                       ELSE 'coalesce(%s, %s)' END, value, otherwise)
$$;
