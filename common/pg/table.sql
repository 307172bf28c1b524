-- The table named $1. An exact name wins, since parse_ident would fold its case or trip over a space.
-- feedd's own tables are passed over: for a role named feedd they come first in the search path.
WITH visible AS NOT MATERIALIZED (
    SELECT c.oid, relname, nspname, array_position(current_schemas(false), nspname) AS place
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE relkind NOT IN ('i', 'I')
      AND NOT (nspname = 'feedd' AND relname IN ('version', 'batch', 'run', 'chunk', 'reject', 'deferred', 'keys', 'notice', 'total',
                                                 'parked_message', 'run_plan', 'run_removal', 'run_request'))
), found AS (
    SELECT coalesce(
        (SELECT oid FROM visible
         WHERE relname = ANY (ARRAY[$1::text, substr($1, strpos($1, '.') + 1), substring($1 FROM '[^.]*$')]::name[])
           AND (relname = $1 AND place > 0 OR nspname || '.' || relname = $1)
         ORDER BY place LIMIT 1),
        (SELECT oid FROM visible, parse_ident((SELECT $1)) AS part
         WHERE relname = part[cardinality(part)]::name
           AND CASE cardinality(part) WHEN 1 THEN place > 0 WHEN 2 THEN nspname = part[1] END
         ORDER BY place LIMIT 1)) AS oid
), family AS (
    SELECT c.*
    FROM pg_class c
    WHERE c.oid = ANY (ARRAY(SELECT oid FROM found UNION SELECT relid FROM found, pg_partition_tree(oid)))
)
SELECT c.oid, format('%I.%I', n.nspname, c.relname) AS sql, quote_ident(n.nspname) AS schema, c.relkind,
       c.relrowsecurity AND row_security_active(c.oid) AS row_security,
       has_any_column_privilege(c.oid, 'SELECT') AS readable,
       -- A table that was never analysed is taken to have rows of 200 bytes.
       (SELECT sum(pg_relation_size(f.oid) / current_setting('block_size')::int
                   * CASE WHEN f.reltuples > 0 AND f.relpages > 0 THEN f.reltuples / f.relpages ELSE 40 END)
        FROM family f)::bigint AS estimated_rows,
       EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type IN ('2', '3')) AS has_rules,
       EXISTS (SELECT FROM pg_constraint k WHERE conrelid = c.oid AND confrelid = c.oid
                 AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false') AS refers_to_itself,
       -- Row-level and BEFORE, on INSERT or UPDATE.
       (SELECT string_agg(DISTINCT quote_ident(tgname), ' or ') FROM pg_trigger
        WHERE tgrelid IN (SELECT oid FROM family) AND tgenabled <> 'D'
          AND tgtype & 3 = 3 AND tgtype & (4 | 16) <> 0) AS before_triggers
FROM found JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
