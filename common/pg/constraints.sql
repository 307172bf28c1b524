-- A row for each column of each CHECK and foreign key of table $1 that is enforced.
-- to_jsonb reads conenforced and conperiod, which exist from PostgreSQL 18.
SELECT c.conname AS name, c.convalidated AS is_validated, a.attname AS column_name,
       (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = c.confrelid) AS parent,
       CASE WHEN c.contype = 'c' THEN pg_get_expr(c.conbin, c.conrelid)
            WHEN c.confrelid <> c.conrelid AND has_table_privilege(c.confrelid, 'SELECT')
                 AND NOT row_security_active(c.confrelid) THEN
                (SELECT format('%s OR EXISTS (SELECT FROM %s p WHERE %s%s)',
                               string_agg(format('s.%I IS NULL', own.attname), ' OR '), c.confrelid::regclass,
                               string_agg(format('p.%I %s s.%I%s', parent.attname, CASE WHEN is_period THEN '&&' ELSE '=' END,
                                                 own.attname, ' COLLATE ' || nullif(parent.attcollation, 0)::regcollation),
                                          ' AND '),
                               -- Several rows of the parent may cover a period between them.
                               min(format(' HAVING s.%I <@ range_agg(p.%I)', own.attname, parent.attname))
                                   FILTER (WHERE is_period))
                 FROM unnest(c.conkey, c.confkey) WITH ORDINALITY AS pair (own_number, parent_number, place)
                 CROSS JOIN LATERAL (SELECT to_jsonb(c) ->> 'conperiod' = 'true' AND place = cardinality(c.conkey) AS is_period) kind
                 JOIN pg_attribute own ON own.attrelid = c.conrelid AND own.attnum = own_number
                 JOIN pg_attribute parent ON parent.attrelid = c.confrelid AND parent.attnum = parent_number)
       END AS condition
FROM pg_constraint c
JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
WHERE c.conrelid = $1 AND c.contype IN ('c', 'f') AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
  -- A key to a partitioned table is repeated for each partition.
  AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid = $1)
ORDER BY c.conname, a.attnum
