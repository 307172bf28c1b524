-- A resource other than $1 with instance $2 that has inserted into table $3. It is among the configured neighbours $5,
-- or it has run since this one's first run and writes all the constants that this one's latest (up to run $4) does.
WITH RECURSIVE latest AS (
    -- A last run of each resource, found by skipping through the index.
    (SELECT resource, instance, id, recurs, owner FROM feedd.run ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1)
    UNION ALL
    SELECT next.* FROM latest, LATERAL (SELECT resource, instance, id, recurs, owner FROM feedd.run
                                        WHERE resource < latest.resource ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1) next
), own AS (
    SELECT id, owner FROM feedd.run WHERE resource = $1 AND instance = $2 AND id <= $4 AND owner IS NOT NULL
), other (resource, instance) AS (
    SELECT split_part(label, '/', 1), coalesce(substring(label FROM '/(.*)'), '') FROM unnest($5::text[]) AS label
    UNION
    SELECT resource, instance FROM latest
    WHERE resource <> $1 AND recurs AND id > (SELECT min(id) FROM own)
      AND owner @> (SELECT owner FROM own ORDER BY id DESC LIMIT 1)
)
SELECT concat_ws('/', resource, nullif(instance, '')) AS name FROM other
WHERE EXISTS (SELECT FROM feedd.run r
              WHERE resource = other.resource AND instance = other.instance
                AND target = ANY ((SELECT feedd.relatives($3))::text[])
                -- What pruned runs have inserted is in the totals.
                AND (inserted > 0 OR EXISTS (SELECT FROM feedd.total WHERE resource = r.resource
                                               AND (metric, label) = ('rows', 'inserted') AND amount > 0)))
ORDER BY 1 LIMIT 1
