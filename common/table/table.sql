-- The table named $1. An exact name wins, since to_regclass would fold its case or trip over a space.
WITH exact AS (
    SELECT c.oid
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = ANY (ARRAY[$1::text, substr($1, strpos($1, '.') + 1)]::name[])
      AND (c.relname = $1 AND pg_table_is_visible(c.oid) OR n.nspname || '.' || c.relname = $1)
    LIMIT 1
), found AS (
    SELECT coalesce((SELECT oid FROM exact), to_regclass($1)) AS oid
), family AS (
    SELECT c.*
    FROM pg_class c
    WHERE c.oid = ANY (ARRAY(SELECT oid FROM found UNION SELECT relid FROM found, pg_partition_tree(oid)))
), row_trigger AS (
    SELECT tgtype & 2 <> 0 AS before
    FROM pg_trigger
    WHERE tgrelid IN (SELECT oid FROM family) AND NOT tgisinternal AND tgenabled <> 'D'
      AND tgtype & 1 <> 0 AND tgtype & (4 | 16) <> 0
)
SELECT c.oid, format('%I.%I', n.nspname, c.relname) AS sql, c.relkind,
       c.relrowsecurity AND row_security_active(c.oid) AS row_security,
       has_any_column_privilege(c.oid, 'SELECT') AS readable,
       -- A table that was never analysed is taken to have rows of 200 bytes.
       (SELECT sum(pg_relation_size(f.oid) / current_setting('block_size')::int
                   * CASE WHEN f.reltuples > 0 AND f.relpages > 0 THEN f.reltuples / f.relpages ELSE 40 END)
        FROM family f)::bigint AS estimated_rows,
       EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type IN ('2', '3')) AS has_rules,
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid) AS refers_to_itself,
       EXISTS (SELECT FROM row_trigger) AS has_row_trigger,
       EXISTS (SELECT FROM row_trigger WHERE before) AS has_before_trigger
FROM found JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
