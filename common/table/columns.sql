-- The columns of table $1, with each domain followed down to its base type.
WITH RECURSIVE typed AS (
    SELECT attnum, atttypid AS type, atttypmod AS typmod, attnotnull AS not_null
    FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, t.typbasetype, t.typtypmod, not_null OR t.typnotnull
    FROM typed, LATERAL (SELECT * FROM pg_type WHERE oid = type AND typtype = 'd' OFFSET 0) t
)
SELECT a.attname AS name, quote_ident(a.attname) AS sql, typed.type, typed.typmod, typed.not_null,
       CASE WHEN format_type(typed.type, -1) LIKE '%[]' THEN base.typelem END AS element,
       format_type(typed.type, -1) AS bare_type,
       format_type(typed.type, typed.typmod) AS exact_type,
       format_type(a.atttypid, a.atttypmod) AS declared_type,
       base.typtype = 'e' OR base.typname = 'citext' AS is_sent_as_text,
       coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), true) AS deterministic,
       a.attgenerated <> '' AS generated,
       a.attidentity = 'a' AS always_identity,
       a.attgenerated <> '' OR a.attidentity <> '' OR pg_get_expr(d.tree, a.attrelid) LIKE 'nextval(%' AS automatic,
       CASE WHEN a.attidentity <> ''
            THEN format('nextval(%L)', pg_get_serial_sequence(a.attrelid::regclass::text, a.attname))
            ELSE pg_get_expr(d.tree, a.attrelid) END AS default_sql,
       a.attidentity <> '' OR d.tree::text ~ 'SQLVALUEFUNCTION'
           OR EXISTS (SELECT FROM regexp_matches(d.tree::text, 'funcid (\d+)', 'g') AS called
                      WHERE (SELECT provolatile FROM pg_proc WHERE oid = called[1]::oid) <> 'i') AS default_varies,
       (SELECT oid::regclass FROM pg_class
        WHERE oid IN (SELECT refobjid FROM pg_depend
                      WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
                        AND objid = (SELECT oid FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum))
          AND CASE WHEN relkind = 'S' THEN NOT has_sequence_privilege(oid, 'USAGE, UPDATE') END
        LIMIT 1) AS denied_sequence,
       strpos((SELECT string_agg(' ' || lower(regexp_replace(concat_ws(' ', (SELECT prosrc FROM pg_proc WHERE oid = tgfoid),
                                                             replace(encode(tgargs, 'escape'), '\000', ' ')),
                                                   '\W+', ' ', 'g')) || ' ', '')
               FROM pg_trigger
               WHERE tgrelid = ANY (ARRAY(SELECT $1 UNION SELECT relid::oid FROM pg_partition_tree($1::regclass)))
                 AND tgenabled <> 'D' AND tgtype & 3 = 3),
              ' ' || lower(regexp_replace(a.attname, '\W+', ' ', 'g')) || ' ') > 0 AS in_trigger,
       has_column_privilege(a.attrelid, a.attnum, 'INSERT') AS insertable,
       has_column_privilege(a.attrelid, a.attnum, 'UPDATE') AS updatable
FROM typed
JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = typed.attnum,
LATERAL (SELECT typtype, typname, typelem FROM pg_type WHERE oid = typed.type AND typtype <> 'd' OFFSET 0) base,
LATERAL (SELECT coalesce((SELECT adbin FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum),
                         (SELECT typdefaultbin FROM pg_type WHERE oid = a.atttypid)) AS tree OFFSET 0) d
ORDER BY a.attnum
