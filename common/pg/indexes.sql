-- A row for each part of each unique or exclusion index of table $1 or of one partition alone; then, with no
-- `sql`, a row for each column that its expressions or predicate use.
SELECT (SELECT relname FROM pg_class WHERE oid = i.indexrelid) AS name,
       pg_get_expr(i.indpred, i.indrelid) AS predicate,
       -- The column exists from PostgreSQL 15.
       coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::bool, false) AS nulls_equal,
       i.indisunique AND i.indisvalid AND NOT i.indisexclusion AND i.indpred IS NULL AND i.indexprs IS NULL
           AND i.indrelid = $1::oid AS can_be_key,
       (SELECT attname FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = part.attnum) AS column_name,
       pg_get_indexdef(i.indexrelid, part.place + 1, false) AS sql,
       (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
        FROM pg_operator
        WHERE oprname = '='
          AND oid = coalesce((SELECT conexclop[part.place + 1] FROM pg_constraint
                              WHERE conrelid = i.indrelid AND conindid = i.indexrelid AND contype <> 'f' LIMIT 1),
                             (SELECT amopopr FROM pg_amop, pg_opclass c
                              WHERE c.oid = i.indclass[part.place] AND amopfamily = opcfamily AND amopstrategy = 3
                                AND amoplefttype = opcintype AND amoprighttype = opcintype LIMIT 1))) AS equality,
       coalesce(' COLLATE ' || nullif(i.indcollation[part.place], 0)::regcollation, '') AS collation_sql,
       coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = i.indcollation[part.place]), true)
           AS deterministic
FROM pg_index i,
-- Not generate_series: the planner would expect 1,000 rows of it, and spend 35 ms compiling the query.
LATERAL (SELECT n::int - 1 AS place, attnum FROM unnest(i.indkey) WITH ORDINALITY AS k (attnum, n)
         WHERE n <= i.indnkeyatts
         UNION ALL
         SELECT NULL, refobjsubid FROM pg_depend
         WHERE (i.indpred IS NOT NULL OR i.indexprs IS NOT NULL)
           AND classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = i.indrelid AND refobjsubid > 0) part
WHERE i.indrelid = ANY (ARRAY(SELECT $1 UNION SELECT relid::oid FROM pg_partition_tree($1::regclass)))
  AND (i.indisunique OR i.indisexclusion)
  AND (i.indrelid = $1 OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = i.indexrelid))
ORDER BY i.indexrelid, part.place
