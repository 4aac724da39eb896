-- Says each finding in a sentence, with its DDL and the query for its exceptions.

-- Such as "a, b and c".
CREATE FUNCTION pgdep._in_words(names text[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT concat_ws(' and ', nullif(array_to_string(trim_array(names, 1), ', '), ''),
                     names[cardinality(names)])
$$;

-- Such as "orders.id" or "orders (a, b)".
CREATE FUNCTION pgdep._columns_of(explored pgdep._explored, names text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format(CASE cardinality(names) WHEN 1 THEN '%s.%s' ELSE '%s (%s)' END,
                  explored.name, array_to_string(names, ', '))
$$;

-- Such as "12 of 3,400 rows".
CREATE FUNCTION pgdep._rows_among(part bigint, whole bigint) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat(pgdep._with_commas(part) || ' of ', pgdep._with_commas(whole), ' rows')
$$;

-- A constraint on a partitioned table must hold the columns that it is partitioned by.
CREATE FUNCTION pgdep._key_ddl(explored pgdep._explored, key pgdep._table_key) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('ALTER TABLE %s ADD %s (%s);', (explored.request).relation,
                  CASE WHEN key.standing = 'main' AND NOT EXISTS (
                           SELECT FROM pg_index WHERE indisprimary
                           AND indrelid IN (SELECT part FROM pgdep._parts(key.source)))
                       THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
                  pgdep._name_list(key.names))
    WHERE explored.takes_constraints AND key.exceptions = 0
      AND NOT EXISTS (SELECT FROM unnest(explored.columns)
                      WHERE name = ANY (key.names) AND NOT is_raw)
      AND NOT EXISTS (
          SELECT FROM pgdep._parts(key.source) JOIN pg_partitioned_table ON partrelid = part
          WHERE partexprs IS NOT NULL OR NOT pgdep._attribute_names(part, partattrs) <@ key.names)
$$;

CREATE FUNCTION pgdep._key_finding(explored pgdep._explored, key pgdep._table_key)
RETURNS pgdep.finding
LANGUAGE sql STABLE AS $$
    SELECT 'key', explored.label, key.names, NULL, NULL::text[], key.exceptions,
           pgdep._columns_of(explored, key.names) || CASE
               WHEN key.exceptions > 0 THEN format(
                   ' would be a key, but %s repeat a value or have none.',
                   pgdep._rows_among(key.exceptions, explored.rows))
               ELSE format(' is unique in all %s, but %s.', pgdep._rows_among(NULL, explored.rows),
                           CASE key.standing WHEN 'main' THEN 'the table declares no key'
                                             ELSE 'no constraint keeps it so' END) END,
           pgdep._key_ddl(explored, key), explored.rows,
           pgdep._duplicates_query((explored.request).relation, key.names)
$$;

-- NOT VALID keeps new orphans out. Before PostgreSQL 18, a partitioned table cannot have it.
CREATE FUNCTION pgdep._reference_ddl(
    reference pgdep._reference, parent pgdep._explored, child pgdep._explored,
    key pgdep._table_key, orphans bigint
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill(
        'ALTER TABLE {{child}} ADD FOREIGN KEY ({{via}}) REFERENCES {{parent}} ({{key}}){{valid}};',
        jsonb_build_object(
            'child', (child.request).relation, 'via', pgdep._name_list(reference.via),
            'parent', (parent.request).relation, 'key', pgdep._name_list(reference.parent_key),
            'valid', CASE WHEN orphans > 0 THEN ' NOT VALID' ELSE '' END))
    FROM pg_class AS below, pg_class AS above
    WHERE (below.oid, above.oid) = (child.source, parent.source)
      AND child.takes_constraints AND parent.takes_constraints
      AND (below.relpersistence = above.relpersistence
           OR below.relpersistence = 'u' AND above.relpersistence = 'p')
      AND (orphans = 0 OR below.relkind <> 'p'
           OR current_setting('server_version_num')::int >= 180000)
      AND pgdep._period_of(key.source, key.names) IS NULL
      AND CASE key.standing WHEN 'declared' THEN pgdep._is_unique(key.source, key.names)
                            ELSE pgdep._key_ddl(parent, key) IS NOT NULL END
$$;

-- key is NULL for a reference that is declared.
CREATE FUNCTION pgdep._reference_finding(
    reference pgdep._reference, parent pgdep._explored, child pgdep._explored,
    key pgdep._table_key, orphans bigint
) RETURNS pgdep.finding
LANGUAGE sql STABLE AS $$
    SELECT 'reference', child.label, reference.via, parent.label, reference.parent_key, orphans,
           format('%s %s %s%s.', pgdep._columns_of(child, reference.via),
                  CASE WHEN key IS NULL THEN 'is declared to refer to' ELSE 'refers to' END,
                  pgdep._columns_of(parent, reference.parent_key),
                  CASE WHEN orphans > 0 THEN format(', but %s have no match',
                                                    pgdep._rows_among(orphans, child.rows)) END),
           pgdep._reference_ddl(reference, parent, child, key, orphans), child.rows,
           pgdep._orphans_query(reference, parent.request, child.request)
$$;

-- One finding for some copies, which share their reference and are all exact or all not.
CREATE FUNCTION pgdep._copy_finding(
    child pgdep._explored, parent pgdep._explored, copies pgdep._copy[]
) RETURNS pgdep.finding
LANGUAGE plpgsql STABLE AS $$
DECLARE
    via CONSTANT text[] := (copies[1].reference).via;
    finding pgdep.finding;
BEGIN
    SELECT array_agg(name), array_agg(original), max(exceptions), format(
               'SELECT %s %s WHERE %s',
               concat_ws(', ', nullif(array_to_string(pgdep._qualified('child', via), ', '), ''),
                         string_agg(format(
                             'child.%I, %s.%I AS %I', name,
                             CASE WHEN via IS NULL THEN 'child' ELSE 'parent' END, original,
                             'expected ' || name), ', ')),
               min(rows_from), string_agg(differs, ' OR '))
    INTO finding.columns, finding.target_columns, finding.exceptions, finding.query
    FROM unnest(copies);
    IF finding.exceptions > 0 AND cardinality(copies) > 1 THEN
        finding.exceptions := pgdep._rows_given(child.request, finding.query);
    END IF;
    finding.kind := CASE WHEN via IS NOT NULL AND finding.exceptions > 0 THEN 'conflict'
                         ELSE 'copy' END;
    finding.source := child.label;
    finding.target := parent.label;
    finding.n := child.rows;
    finding.explanation := format(
        '%s repeats %s%s%s.', pgdep._columns_of(child, finding.columns),
        pgdep._columns_of(parent, finding.target_columns), ' by ' || pgdep._in_words(via),
        CASE WHEN finding.exceptions > 0 THEN format(
            ', but %s disagree', pgdep._rows_among(finding.exceptions, child.rows)) END);
    RETURN finding;
END
$$;

-- It leaves out what only echoes the table's copies, or their faults.
CREATE FUNCTION pgdep._rule_findings(explored pgdep._explored, copies pgdep._copy[])
RETURNS SETOF pgdep.finding
LANGUAGE plpgsql STABLE AS $$
DECLARE
    copied CONSTANT text[] := ARRAY(SELECT name FROM unnest(copies));
    spoilt CONSTANT text[] := ARRAY(SELECT name FROM unnest(copies) WHERE exceptions > 0);
    rules pgdep._found_rule[] := pgdep._table_rules(
        explored, ARRAY(SELECT name FROM unnest(copies) WHERE reference IS NULL));
BEGIN
    RETURN QUERY
    SELECT 'copy', explored.label, pair[2:], explored.label, pair[:1], 0::bigint,
           format('%s matches %s one to one, so either gives the other.',
                  pgdep._columns_of(explored, pair[2:]), pair[1]),
           NULL, explored.rows, NULL
    FROM pgdep._twins(explored, rules), pgdep._names_at(explored, ARRAY[original, twin]) AS pair
    WHERE pair[2] <> ALL (copied);
    rules := ARRAY(SELECT rule FROM unnest(rules) AS rule
                   WHERE NOT ARRAY[x, y] && ARRAY(SELECT twin FROM pgdep._twins(explored, rules))
                     AND (explored.sketches[x]).name <> ALL (spoilt)
                     AND pgdep._is_a_grouping(explored.sketches[x], rule));

    RETURN QUERY
    SELECT 'near_rule', explored.label, pair[:1], explored.label, pair[2:], broken,
           format('%s determines %s, except in %s.', pgdep._columns_of(explored, pair[:1]), pair[2],
                  pgdep._rows_among(broken, rule.n)),
           NULL, rule.n, NULL
    FROM pgdep._near_rules(explored, rules) AS rule, pgdep._names_at(explored, ARRAY[x, y]) AS pair
    WHERE pair[2] <> ALL (copied);

    RETURN QUERY
    SELECT 'hierarchy', explored.label, links, CASE WHEN rest <> '{}' THEN explored.label END,
           nullif(rest, '{}'), 0::bigint,
           CASE cardinality(links)
               WHEN 2 THEN format('%s determines %s.', pgdep._columns_of(explored, links[:1]),
                                  pgdep._in_words(links[2:] || rest))
               ELSE format('In %s, each of %s determines the next.', explored.name,
                           array_to_string(links, ' -> '))
                    || CASE WHEN rest = '{}' THEN '' ELSE format(
                           ' %s also determines %s.', links[1], pgdep._in_words(rest)) END END,
           NULL, explored.rows, NULL
    FROM pgdep._hierarchies(explored, rules), pgdep._names_at(explored, chain) AS links,
         pgdep._names_at(explored, others) AS rest
    WHERE cardinality(links) > 2 OR NOT links[2:] || rest <@ copied
          -- A misspelt name still determines its code.
          AND (rest <> '{}' OR (chain[2], chain[1]) NOT IN (
               SELECT x, y FROM unnest(rules) WHERE broken > 0));
END
$$;
