-- The columns of table $1, with each domain followed down to its base type.
-- Text with a backslash is in dollar quotes, which standard_conforming_strings does not affect.
-- The bits of pg_trigger.tgtype are 1 for FOR EACH ROW, 2 for BEFORE, 4 for INSERT and 16 for UPDATE.
-- OFFSET 0 keeps a subquery from being merged into the outer one, so that it runs once for each column.
WITH RECURSIVE typed AS (
    SELECT attnum, atttypid AS type, atttypmod AS typmod, attnotnull AS not_null
    FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, t.typbasetype, t.typtypmod, not_null OR t.typnotnull
    FROM typed, LATERAL (SELECT * FROM pg_type WHERE oid = type AND typtype = 'd' OFFSET 0) t
), before_insert AS MATERIALIZED (
    -- The row-level BEFORE INSERT triggers, each with its function's source, less its comments and the
    -- harmless coalesce(NEW, OLD).
    SELECT tgname, lanname = 'plpgsql' AS is_plpgsql, replace(encode(tgargs, 'escape'), $$\000$$, ' ') AS arguments,
           regexp_replace(prosrc, $$--[^\n]*|/\*([^*]|\*+[^*/])*\*+/|coalesce\s*\(\s*new\s*,\s*old\s*\)$$, ' ', 'gi') AS source,
           (SELECT regexp_replace(relname, $$\W$$, $$\\\&$$, 'g') FROM pg_class WHERE oid = $1) AS table_pattern
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_language l ON l.oid = prolang
    WHERE tgrelid = ANY (ARRAY(SELECT $1 UNION SELECT relid::oid FROM pg_partition_tree($1::regclass)))
      AND tgenabled <> 'D' AND tgtype & 7 = 7
)
SELECT a.attname AS name, quote_ident(a.attname) AS sql, typed.type, typed.typmod, typed.not_null,
       CASE WHEN format_type(typed.type, -1) LIKE '%[]' THEN base.typelem END AS element,
       format_type(typed.type, -1) AS bare_type,
       format_type(typed.type, typed.typmod) AS exact_type,
       format_type(a.atttypid, a.atttypmod) AS declared_type,
       base.typtype = 'e' OR base.typname = 'citext' AS is_sent_as_text,
       coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), true) AS deterministic,
       coalesce(' COLLATE ' || nullif(nullif(a.attcollation, 0), 'pg_catalog."default"'::regcollation)::regcollation, '')
           AS collation_sql,
       a.attgenerated <> '' AS generated,
       a.attidentity = 'a' AS always_identity,
       a.attgenerated <> '' OR a.attidentity <> '' OR pg_get_expr(d.tree, a.attrelid) LIKE 'nextval(%' AS automatic,
       CASE WHEN a.attidentity <> ''
            THEN format('nextval(%L)', pg_get_serial_sequence(a.attrelid::regclass::text, a.attname))
            ELSE pg_get_expr(d.tree, a.attrelid) END AS default_sql,
       -- The default varies if it calls a function that is not immutable, or uses CURRENT_DATE or the like.
       a.attidentity <> '' OR d.tree::text ~ 'SQLVALUEFUNCTION'
           OR EXISTS (SELECT FROM regexp_matches(d.tree::text, $$funcid (\d+)$$, 'g') AS called
                      WHERE (SELECT provolatile FROM pg_proc WHERE oid = called[1]::oid) <> 'i') AS default_varies,
       (SELECT oid::regclass FROM pg_class
        WHERE oid IN (SELECT refobjid FROM pg_depend
                      WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
                        AND objid = (SELECT oid FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum))
          AND CASE WHEN relkind = 'S' THEN NOT has_sequence_privilege(oid, 'USAGE, UPDATE') END
        LIMIT 1) AS denied_sequence,
       -- Whether the column's name is a word in the source or arguments of a row-level BEFORE trigger.
       strpos((SELECT string_agg(' ' || lower(regexp_replace(concat_ws(' ', (SELECT prosrc FROM pg_proc WHERE oid = tgfoid),
                                                             replace(encode(tgargs, 'escape'), $$\000$$, ' ')),
                                                   $$\W+$$, ' ', 'g')) || ' ', '')
               FROM pg_trigger
               WHERE tgrelid = ANY (ARRAY(SELECT $1 UNION SELECT relid::oid FROM pg_partition_tree($1::regclass)))
                 AND tgenabled <> 'D' AND tgtype & 3 = 3),
              ' ' || lower(regexp_replace(a.attname, $$\W+$$, ' ', 'g')) || ' ') > 0 AS in_trigger,
       -- A trigger that may store another value than the one sent. One not in PL/pgSQL need only name the column.
       (SELECT quote_ident(min(tgname))
        FROM before_insert, regexp_replace(a.attname, $$\W$$, $$\\\&$$, 'g') AS pattern
        WHERE concat(arguments, ' ', CASE WHEN NOT is_plpgsql THEN source END) ~* ($$\m$$ || pattern || $$\M$$)
           -- It assigns to the column or to the whole row, or returns a row that a function has made.
           OR source ~* ($$(;|\m(begin|then|else|loop))\s*(new|\w+\."?$$ || pattern || $$"?)\s*:?=$$)
           OR source ~* ($$\minto\s+(strict\s+)?([\w."]+\s*,\s*)*(new(?![\w.])|\w+\."?$$ || pattern || $$\M)$$)
           OR source ~* $$\mreturn\s+[\w."]+\s*\($$
           -- It drops the row, and may have found or written another in its place.
           OR source ~* $$\mreturn\s+null\M$$
              AND source ~* ($$\m(perform|execute|call|$$ || table_pattern || $$)\M|[(,]\s*new\s*[,)]$$)) AS rewriting_trigger,
       -- The values of enum encoding in table.h.
       CASE WHEN getdatabaseencoding() = 'UTF8' THEN 0
            WHEN getdatabaseencoding() = 'SQL_ASCII' THEN 1
            WHEN pg_encoding_max_length(pg_char_to_encoding(getdatabaseencoding())) = 1 THEN 2
            ELSE 3 END AS encoding,
       counter.sql AS sequence, counter.oid AS sequence_oid,
       has_sequence_privilege(counter.oid, 'USAGE, UPDATE') AS may_draw,
       has_sequence_privilege(counter.oid, 'UPDATE') AS may_set,
       has_column_privilege(a.attrelid, a.attnum, 'INSERT') AS insertable,
       has_column_privilege(a.attrelid, a.attnum, 'UPDATE') AS updatable
FROM typed
JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = typed.attnum,
LATERAL (SELECT typtype, typname, typelem FROM pg_type WHERE oid = typed.type AND typtype <> 'd' OFFSET 0) base,
LATERAL (SELECT coalesce((SELECT adbin FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum),
                         (SELECT typdefaultbin FROM pg_type WHERE oid = a.atttypid)) AS tree OFFSET 0) d
-- The sequence whose numbers the column takes as they are.
LEFT JOIN LATERAL (
    SELECT c.oid, format('%I.%I', nspname, relname) AS sql
    FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE typed.type = ANY ('{int2,int4,int8,numeric}'::regtype[]) AND NOT seqcycle
      AND seqrelid = CASE WHEN a.attidentity <> ''
                          THEN pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)::regclass::oid
                          WHEN pg_get_expr(d.tree, a.attrelid) ~ $$^nextval\('[^()]*'::regclass\)\Z$$
                          THEN (SELECT max(refobjid) FROM pg_depend
                                WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
                                  AND objid = (SELECT oid FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum)
                                  AND refobjid <> $1) END
    OFFSET 0) counter ON true
ORDER BY a.attnum
