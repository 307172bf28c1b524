-- What the open runs expect of the broker's queues.

-- Whether a consumer is applying a chunk, and so may have others in its prefetch.
CREATE OR REPLACE FUNCTION feedd.anyone_busy() RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_locks
                   WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = feedd.lock_key('busy')
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
$$;

-- The published runs of a queue that still expect chunks from it, and have had none for `quiet`.
CREATE OR REPLACE FUNCTION feedd.lacking_chunks(queue_name text, quiet interval) RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT id FROM feedd.run r
    WHERE finished_at IS NULL AND queue = queue_name AND progress_at < now() - quiet AND NOT written
      AND chunks > (SELECT count(*) FROM feedd.chunk WHERE run = r.id AND kind = 'chunk' AND state <> 'tried')
$$;

-- The queues with open runs. At an active one, a consumer that finds it empty should stay: more chunks are coming or
-- are parked, or another run waits for the verdict on chunks that may be lost.
CREATE OR REPLACE FUNCTION feedd.open_queues() RETURNS TABLE (queue text, active boolean) LANGUAGE sql STABLE AS $$
    WITH open AS MATERIALIZED (
        SELECT id, queue, status, chunks, feedd.blocker(r) FROM feedd.run r WHERE finished_at IS NULL
    )
    SELECT queue, bool_or(status <> 'reading' AND blocker IS NULL
                          AND (chunks IS NULL OR id IN (SELECT blocker FROM open WHERE blocker IS NOT NULL)
                               OR EXISTS (SELECT FROM feedd.chunk WHERE run = open.id AND state = 'parked')))
    FROM open GROUP BY queue
$$;

-- The queues of the runs that the open runs of `queues` wait for, directly or not.
CREATE OR REPLACE FUNCTION feedd.awaited_queues(queues text[]) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    WITH RECURSIVE awaited (id) AS (
        SELECT feedd.blocker(r) FROM feedd.run r WHERE finished_at IS NULL AND queue = ANY (queues)
        UNION
        SELECT feedd.blocker(r) FROM awaited JOIN feedd.run r USING (id) WHERE queue <> ALL (queues) OR queue IS NULL
    )
    SELECT DISTINCT queue FROM awaited JOIN feedd.run USING (id) WHERE queue <> ALL (queues) ORDER BY 1
$$;
