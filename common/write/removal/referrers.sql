-- The condition that no foreign key protects the row `t` of table $1. A cascade within the table counts as
-- protection, since it would take rows that are in the feed. Where the role cannot look, PostgreSQL will refuse.
-- to_jsonb reads conenforced and conperiod, which exist from PostgreSQL 18.
SELECT coalesce(string_agg(condition, ''), '') AS unprotected
FROM pg_constraint c,
LATERAL (SELECT format(' AND NOT EXISTS (SELECT FROM %s r WHERE %s%s)', conrelid::regclass,
                       string_agg(format('r.%I %s t.%I', own.attname,
                                         CASE WHEN to_jsonb(c) ->> 'conperiod' = 'true' AND place = cardinality(conkey)
                                              THEN '&&' ELSE '=' END, parent.attname), ' AND '),
                       CASE WHEN conrelid = confrelid THEN ' AND (r.tableoid, r.ctid) <> (t.tableoid, t.ctid)' END) AS condition
         FROM unnest(conkey, confkey) WITH ORDINALITY AS pair (own_number, parent_number, place)
         JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = own_number
         JOIN pg_attribute parent ON parent.attrelid = confrelid AND parent.attnum = parent_number) step
WHERE (confrelid = $1::regclass OR confrelid IN (SELECT pg_partition_ancestors($1::regclass))) AND conparentid = 0
  AND has_table_privilege(conrelid, 'SELECT') AND has_schema_privilege(connamespace, 'USAGE')
  AND (confdeltype IN ('a', 'r') OR confdeltype = 'c' AND conrelid = confrelid)
  AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
