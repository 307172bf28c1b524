-- What is told of run $1.
SELECT read, inserted, updated, unchanged, superseded, skipped, rejected, removed,
       resource, nullif(instance, '') AS instance, status, r.error, source, target, sent, feedd.blocker(r),
       kind = 'dry_run' AS is_dry_run, summary, (SELECT min(id) FROM feedd.run_request WHERE request = q.request) AS request,
       written, missing, protected, hold, conflicts, dead.*, lists.*,
       to_char(started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS started,
       to_char(CASE WHEN status <> 'reading' THEN finished_at END AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS finished,
       extract(epoch FROM coalesce(finished_at, now()) - started_at) AS seconds
FROM feedd.run r
LEFT JOIN feedd.run_plan USING (id) LEFT JOIN feedd.run_removal USING (id) LEFT JOIN feedd.run_request q USING (id)
LEFT JOIN unnest(unmatched, sample, loss_tables, loss_deleted, loss_cleared, conflict_sample)
    AS lists (field, key, loser, deleted, cleared, conflict) ON true,
LATERAL (SELECT count(*) AS dead_chunks, min(error) AS dead_reason FROM feedd.chunk
         WHERE r.dead > 0 AND run = r.id AND state = 'dead') dead
WHERE id = $1
