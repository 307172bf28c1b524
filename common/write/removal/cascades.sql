-- The tables that a deletion from table $1 cascades to, and that this role cannot read.
WITH RECURSIVE reached (oid) AS (
    SELECT $1::regclass::oid
    UNION
    SELECT conrelid FROM reached
    JOIN pg_constraint c ON confdeltype = 'c' AND conparentid = 0 AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
     AND (confrelid = reached.oid OR confrelid IN (SELECT pg_partition_ancestors(reached.oid))
          OR reached.oid IN (SELECT pg_partition_ancestors(confrelid)))
)
SELECT oid::regclass AS name FROM reached WHERE NOT has_any_column_privilege(oid, 'SELECT') ORDER BY oid
