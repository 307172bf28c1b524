-- The integer columns whose default draws from a sequence that has passed the range of their type.
SELECT s.oid AS sequence, format('column %I of table %s', attname, attrelid::regclass) AS name, base AS type
FROM pg_depend
JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND objid = d.oid
JOIN pg_class s ON refclassid = 'pg_class'::regclass AND refobjid = s.oid AND s.relkind = 'S'
JOIN pg_namespace n ON n.oid = s.relnamespace
JOIN pg_sequences ON schemaname = nspname AND sequencename = s.relname
JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
JOIN pg_type t ON t.oid = atttypid
JOIN (VALUES ('int2'::regtype, 32767), ('int4', 2147483647)) ranges (base, most) ON base IN (t.oid, typbasetype)
WHERE last_value NOT BETWEEN -most - 1 AND most
