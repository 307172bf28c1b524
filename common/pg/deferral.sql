-- The statements that give constraints their declared timing again after SET CONSTRAINTS ALL IMMEDIATE, for a writer of
-- table $1. No row if none is INITIALLY DEFERRED. A trigger may write to any table, so the whole database counts.
SELECT 'SET CONSTRAINTS ALL DEFERRED;' || coalesce(
    (SELECT ' SET CONSTRAINTS ' || string_agg(DISTINCT format('%s.%I', connamespace::regnamespace, conname), ', ') || ' IMMEDIATE;'
     FROM pg_constraint
     WHERE condeferrable AND NOT condeferred AND has_schema_privilege(connamespace, 'USAGE')
       AND NOT pg_is_other_temp_schema(connamespace)
       -- Only a trigger can tell whether these are checked after its own statement or after feedd's.
       AND EXISTS (SELECT FROM pg_trigger
                   WHERE tgrelid = ANY (ARRAY(SELECT $1 UNION SELECT relid::oid FROM pg_partition_tree($1::regclass)))
                     AND NOT tgisinternal)), '') AS deferral
WHERE EXISTS (SELECT FROM pg_constraint WHERE condeferred)
