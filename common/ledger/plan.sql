-- Stores the plan of run $1. $9: it has removals to come. $10: its constants are those of the runs before it.
WITH plan AS (
    INSERT INTO feedd.run_plan (id, format, settings, fields, unmatched, filled, conflicts, conflict_sample)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
), removal AS (
    INSERT INTO feedd.run_removal (id, former, listed, open_keys, neighbours, owned, missing, blocks)
    SELECT $1, CASE WHEN $10 THEN '{}'::text[] END, $11 OR NOT $9, $12, $13, $14, $15, $16 WHERE $9 OR $10
)
UPDATE feedd.run
SET status = 'queued', planned = true, progress_at = clock_timestamp(), removes = $9, rewrites = $17,
    inserts = inserts AND $18, max_rejects = nullif($19::bigint, -1), sent = $20,
    read = $21, unchanged = $22, superseded = $23, skipped = $24, rejected = $25
WHERE id = $1
