-- A resource other than $1 with instance $2 that has inserted into table $3 rows that may fit the owner $6. It is among
-- the configured neighbours $5, or it has run since this one's first run (before run $4, if that is not the first).
WITH RECURSIVE latest AS (
    -- A last run of each resource, found by skipping through the index.
    (SELECT resource, instance, id, recurs FROM feedd.run ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1)
    UNION ALL
    SELECT next.* FROM latest, LATERAL (SELECT resource, instance, id, recurs FROM feedd.run
                                        WHERE resource < latest.resource ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1) next
), other (resource, instance) AS (
    SELECT split_part(label, '/', 1), coalesce(substring(label FROM '/(.*)'), '') FROM unnest($5::text[]) AS label
    UNION
    SELECT resource, instance FROM latest
    WHERE resource <> $1 AND recurs AND id > (SELECT min(id) FROM feedd.run WHERE resource = $1 AND instance = $2 AND id <= $4)
), owner AS (
    SELECT key, value, attname::text AS column_name,
           coalesce(strpos(lower(pg_get_expr(adbin, adrelid)), lower(value)) > 0, false) AS is_default
    FROM jsonb_each_text(jsonb_object($6::text[]))
    JOIN pg_attribute ON attrelid = feedd.table_of($3) AND attname = split_part(key, ' -> ', 1)
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
)
SELECT concat_ws('/', resource, nullif(instance, '')) AS name FROM other
WHERE EXISTS (
    SELECT FROM feedd.run r LEFT JOIN feedd.run_plan USING (id)
    WHERE resource = other.resource AND instance = other.instance AND target = ANY ((SELECT feedd.relatives($3))::text[])
      -- What pruned runs have inserted is in the totals.
      AND (inserted > 0 OR EXISTS (SELECT FROM feedd.total WHERE resource = r.resource
                                     AND (metric, label) = ('rows', 'inserted') AND amount > 0))
      -- Its rows are others if it writes another value, or writes none and the column's default is another.
      AND NOT EXISTS (SELECT FROM owner
                      WHERE CASE WHEN r.owner ? key THEN r.owner ->> key <> value
                                 ELSE NOT is_default AND filled IS NOT NULL AND column_name <> ALL (rewrites || filled) END))
ORDER BY 1 LIMIT 1
