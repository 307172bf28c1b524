-- The trigger, if any, that sends rows which are inserted into table $1 to tables that inherit from it.
-- The catalogue does not say what a trigger does, so its source is searched for the usual patterns.
WITH RECURSIVE children AS (
    SELECT inhrelid AS oid FROM pg_inherits WHERE inhparent = $1 AND (SELECT relkind FROM pg_class WHERE oid = $1) = 'r'
    UNION
    SELECT inhrelid FROM children JOIN pg_inherits ON inhparent = children.oid
), on_insert AS (
    SELECT tgname, tgtype & 3 = 3 AS is_before_row, -- columns.sql explains the bits
           regexp_replace(prosrc, $$--[^\n]*|/\*([^*]|\*+[^*/])*\*+/$$, ' ', 'g') AS source
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = $1 AND tgenabled IN ('O', 'A') AND tgtype & 4 = 4 AND NOT tgisinternal
)
SELECT quote_ident(tgname) AS router
FROM on_insert
-- It inserts into a child: by name, in a statement that it puts together, or into one that it creates.
WHERE (EXISTS (SELECT FROM children JOIN pg_class USING (oid), regexp_replace(relname, $$\W$$, $$\\\&$$, 'g') AS pattern
               WHERE source ~* ($$\minsert\s+into\s+([\w"]+\.)?"?$$ || pattern || $$\M$$)
                  OR source ~* $$\mexecute\M$$ AND source ~* $$\minsert\s+into\M$$)
       OR source ~* $$\mcreate\s+table\M[^;]*\minherits\s*\($$)
  -- And the row does not stay here as well, as it would with a child that only keeps copies.
  AND (is_before_row AND source ~* $$\mreturn\s+null\M$$
       OR EXISTS (SELECT FROM on_insert WHERE source ~* $$\mdelete\s+from\s+only\M$$))
LIMIT 1
