-- The tables that have lost something, given lists of oids ($1), deleted rows ($2) and updated rows ($3). From table
-- $4, $5 deletions were meant. An update is a loss only where a foreign key clears references: a trigger that keeps a
-- counter takes nothing away.
WITH changed AS (
    SELECT * FROM unnest(string_to_array($1, ',')::oid[], string_to_array($2, ',')::bigint[],
                         string_to_array($3, ',')::bigint[]) AS changed (oid, deleted, updated)
), lost AS (
    SELECT oid, oid = $4::oid AS is_own, greatest(deleted - CASE oid WHEN $4::oid THEN $5::bigint ELSE 0 END, 0) AS deleted,
           CASE WHEN EXISTS (SELECT FROM pg_constraint, changed parent
                             WHERE confdeltype IN ('n', 'd') AND parent.deleted > 0
                               AND coalesce(pg_partition_root(conrelid), conrelid) = child.oid
                               AND coalesce(pg_partition_root(confrelid), confrelid) = parent.oid)
                THEN updated ELSE 0 END AS cleared
    FROM changed child
)
SELECT oid::regclass::text AS loser, is_own, deleted, cleared,
       has_any_column_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
           AND NOT row_security_active(oid) AS countable,
       -- For a table whose rows this role cannot count.
       (SELECT greatest(sum(pg_stat_get_live_tuples(part)), deleted + cleared)
        FROM (SELECT oid UNION SELECT relid FROM pg_partition_tree(oid)) parts (part)) AS estimate
FROM lost JOIN pg_class USING (oid)
WHERE deleted + cleared > 0 AND relpersistence <> 't'
ORDER BY oid::regclass::text COLLATE "C"
