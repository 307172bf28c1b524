-- A row for each column of each CHECK and foreign key of table $1.
SELECT c.conname AS name, c.convalidated AS is_validated, a.attname AS column_name,
       (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = c.confrelid) AS parent,
       CASE WHEN c.contype = 'c' THEN pg_get_expr(c.conbin, c.conrelid)
            WHEN c.confrelid <> c.conrelid AND has_table_privilege(c.confrelid, 'SELECT')
                 AND NOT row_security_active(c.confrelid) THEN
                (SELECT format('%s OR EXISTS (SELECT FROM %s p WHERE %s)',
                               string_agg(format('s.%I IS NULL', own.attname), ' OR '), c.confrelid::regclass,
                               string_agg(format('p.%I = s.%I', parent.attname, own.attname), ' AND '))
                 FROM unnest(c.conkey, c.confkey) AS pair (own_number, parent_number)
                 JOIN pg_attribute own ON own.attrelid = c.conrelid AND own.attnum = own_number
                 JOIN pg_attribute parent ON parent.attrelid = c.confrelid AND parent.attnum = parent_number)
       END AS condition
FROM pg_constraint c
JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
WHERE c.conrelid = $1 AND c.contype IN ('c', 'f')
  -- A key to a partitioned table is repeated for each partition.
  AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid = $1)
ORDER BY c.conname, a.attnum
