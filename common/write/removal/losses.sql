-- The tables that have lost something, given lists of oids ($1) and of deleted ($2), updated ($3) and inserted ($6)
-- rows. From table $4, $5 deletions were meant.
WITH counted AS (
    SELECT * FROM unnest(string_to_array($1, ',')::oid[], string_to_array($2, ',')::bigint[], string_to_array($3, ',')::bigint[],
                         string_to_array($6, ',')::bigint[]) AS counted (oid, deleted, updated, inserted)
), changed AS (
    SELECT * FROM counted
    UNION ALL
    -- TRUNCATE is not counted, but leaves its lock.
    SELECT oid, greatest(pg_stat_get_live_tuples(oid), 1), 0, 0 FROM pg_locks JOIN pg_class ON oid = relation
    WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relkind = 'r' AND oid NOT IN (SELECT oid FROM counted)
), reached AS (
    SELECT *, ARRAY(SELECT confdeltype::text FROM pg_constraint c, changed parent
                    WHERE contype = 'f' AND parent.deleted > 0
                      AND coalesce(pg_partition_root(conrelid), conrelid) = child.oid
                      AND coalesce(pg_partition_root(confrelid), confrelid) = parent.oid
                      AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false') AS actions
    FROM changed child
), lost AS (
    -- A row that moves to another partition, or that a trigger writes anew, is deleted and inserted. That is no loss,
    -- unless a foreign key cascades there. An update is a loss only where a foreign key clears references: a trigger
    -- that keeps a counter takes nothing away.
    SELECT oid, oid = $4::oid AS is_own,
           greatest(deleted - moved - CASE oid WHEN $4::oid THEN $5::bigint ELSE 0 END, 0) AS deleted,
           CASE WHEN actions && '{n,d}' THEN updated + moved ELSE 0 END AS cleared
    FROM reached, LATERAL (SELECT CASE WHEN 'c' = ANY (actions) THEN 0 ELSE least(deleted, inserted) END AS moved) moves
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
