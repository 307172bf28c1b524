-- For each table that a deletion from table $1 cascades to: a query for its rows that would go.
-- $2 is the FROM clause of the rows `t` that are deleted.
WITH RECURSIVE reached (oid, path, rows, condition) AS (
    SELECT $1::regclass::oid, '{}'::oid[], $2::text COLLATE "C", NULL::text COLLATE "C"
    UNION ALL
    SELECT conrelid, path || conrelid, format('%s t WHERE %s', conrelid::regclass, step.condition), step.condition
    FROM reached
    JOIN pg_constraint ON confdeltype = 'c' AND conparentid = 0 AND conrelid NOT IN (confrelid, reached.oid)
     AND conrelid <> ALL (path)
     AND (confrelid = reached.oid OR confrelid IN (SELECT pg_partition_ancestors(reached.oid))
          OR reached.oid IN (SELECT pg_partition_ancestors(confrelid))),
    LATERAL (SELECT format('(%s) IN (SELECT %s FROM %s)', string_agg(format('t.%I', own.attname), ', '),
                           string_agg(format('t.%I', parent.attname), ', '), rows) AS condition
             FROM unnest(conkey, confkey) AS pair (own_number, parent_number)
             JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = own_number
             JOIN pg_attribute parent ON parent.attrelid = confrelid AND parent.attnum = parent_number) step
)
SELECT oid::regclass AS name, has_table_privilege(oid, 'SELECT') AS readable,
       string_agg(format('SELECT t.tableoid, t.ctid FROM %s', rows), ' UNION ') AS rows
FROM reached WHERE condition IS NOT NULL GROUP BY oid ORDER BY oid
