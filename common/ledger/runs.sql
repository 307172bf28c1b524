-- A run's life. It starts as 'reading', is 'queued' by its plan, is 'running' from its first job on, and ends as
-- 'completed', 'held', 'failed' or 'cancelled'. feedd.approve, feedd.retry and feedd.resume open an ended run again.
--
-- Whatever changes a run locks its row in feedd.run first, and its rows in other tables second. What is called often is
-- in PL/pgSQL, which keeps its plans.

CREATE OR REPLACE FUNCTION feedd.lock_key(name text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended('feedd ' || name, 0)
$$;

-- What has been acknowledged must survive a crash of the server.
CREATE OR REPLACE FUNCTION feedd.commit_durably() RETURNS void LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
$$;

-- A run that has been planned makes the held removals of earlier ones out of date.
CREATE OR REPLACE FUNCTION feedd.void_held(r feedd.run) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH voided AS (
        UPDATE feedd.run SET status = 'completed'
        WHERE status = 'held' AND id = ANY (ARRAY(
            SELECT id FROM feedd.run o WHERE status = 'held' AND id < r.id AND r.planned AND feedd.overtakes(r, o)
            ORDER BY id FOR UPDATE))
        RETURNING id
    ), noted AS (
        UPDATE feedd.run_removal SET hold = format('%s; run %s has voided these removals', hold, r.id)
        WHERE id = ANY (ARRAY(SELECT id FROM voided))
    )
    DELETE FROM feedd.keys WHERE run = ANY (ARRAY(SELECT id FROM voided));
END $$;

-- Ends an open run, or cancels a held one. Returns false if it was neither. No job commits after this, since each
-- updates the run's row first and finds it ended.
CREATE OR REPLACE FUNCTION feedd.end_run(run_id bigint, how text, why text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM feedd.commit_durably();
    UPDATE feedd.run SET status = how, error = why, finished_at = clock_timestamp()
    WHERE id = run_id AND (finished_at IS NULL OR status = 'held' AND how = 'cancelled' AND kind = 'import');
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM feedd.void_held(r) FROM feedd.run r WHERE id = run_id;
    INSERT INTO feedd.notice (run) SELECT id FROM feedd.run WHERE id = run_id AND notifies;
    -- A run with dead letters keeps its jobs, for a retry.
    IF NOT EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND state = 'dead') THEN
        DELETE FROM feedd.chunk WHERE run = run_id;
        DELETE FROM feedd.keys WHERE run = run_id AND (how <> 'held' OR kind = 'present');
        -- The job for deferred rows locks these before the run's row, so waiting would deadlock. feedd.prune gets the rest.
        DELETE FROM feedd.deferred WHERE run = run_id AND ordinal = ANY (ARRAY(
            SELECT ordinal FROM feedd.deferred WHERE run = run_id FOR UPDATE SKIP LOCKED));
    END IF;
    RETURN true;
END $$;

-- Rows that are neither counted, deferred nor dead.
CREATE OR REPLACE FUNCTION feedd.outstanding(r feedd.run) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT r.read - r.inserted - r.updated - r.unchanged - r.superseded - r.skipped - r.rejected
           - r.deferred - r.dead
$$;

-- Takes a planned run's next step, after its plan and after each job. Once every row is accounted for, it parks the job
-- for the deferred rows, then that for the removals, and then ends the run. The caller has locked the run's row.
CREATE OR REPLACE FUNCTION feedd.settle(r feedd.run) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    failure text;
BEGIN
    IF r.status = 'queued' THEN
        failure := feedd.orphaned(r);
    END IF;
    IF failure IS NULL AND r.rejected > 0 THEN
        failure := feedd.too_many_rejects(r.id, r.read, r.superseded, r.rejected, r.max_rejects);
    END IF;
    IF failure IS NOT NULL THEN
        PERFORM feedd.end_run(r.id, 'failed', failure);
    ELSIF feedd.outstanding(r) > 0 OR EXISTS (SELECT FROM feedd.chunk
                                              WHERE run = r.id AND kind = 'removals' AND state = 'parked') THEN
        RETURN;
    ELSIF r.dead > 0 THEN
        PERFORM feedd.end_run(r.id, 'failed', (
            SELECT format('%s %s could not be applied: %s', count(*),
                          CASE count(*) WHEN 1 THEN 'chunk' ELSE 'chunks' END, (array_agg(error ORDER BY number))[1])
            FROM feedd.chunk WHERE run = r.id AND state = 'dead'));
    ELSIF r.deferred > 0 THEN
        INSERT INTO feedd.chunk (run, kind, state) VALUES (r.id, 'deferred', 'parked') ON CONFLICT DO NOTHING;
    ELSIF r.removes AND NOT r.written THEN
        UPDATE feedd.run SET written = true WHERE id = r.id;
        INSERT INTO feedd.chunk (run, kind, state) VALUES (r.id, 'removals', 'parked');
    ELSIF EXISTS (SELECT FROM feedd.run_removal WHERE id = r.id AND hold IS NOT NULL) THEN
        PERFORM feedd.end_run(r.id, 'held', NULL);
    ELSE
        PERFORM feedd.end_run(r.id, 'completed', NULL);
    END IF;
END $$;

-- The error of a run whose lease has run out. feedd.resume knows such a run by it.
CREATE OR REPLACE FUNCTION feedd.expiry() RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT 'its producer died or lost the database before it was done; run it again'
$$;

-- Fails the runs whose producers have stopped renewing, and the children of failed runs. After a restart, producers
-- get a lease's time to come back.
CREATE OR REPLACE FUNCTION feedd.expire() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM feedd.end_run(id, 'failed', feedd.expiry())
    FROM (SELECT id FROM feedd.run r JOIN feedd.batch b ON b.token = r.batch
          WHERE finished_at IS NULL AND chunks IS NULL
            AND greatest(renewed_at, pg_postmaster_start_time()) + lease < now()
          FOR UPDATE OF r SKIP LOCKED) expired;
    LOOP
        PERFORM feedd.end_run(id, 'failed', why)
        FROM (SELECT id, feedd.orphaned(r) AS why FROM feedd.run r
              WHERE finished_at IS NULL AND parents <> '{}' AND feedd.orphaned(r) IS NOT NULL
              FOR UPDATE SKIP LOCKED) orphans;
        EXIT WHEN NOT FOUND;
    END LOOP;
END $$;

-- Releases a run's held removals. One of --direct passes to the batch given. Returns why it cannot, or NULL.
CREATE OR REPLACE FUNCTION feedd.approve(run_id bigint, new_batch bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
BEGIN
    PERFORM pg_advisory_xact_lock(feedd.lock_key('start')), feedd.commit_durably();
    SELECT * INTO r FROM feedd.run WHERE id = run_id FOR UPDATE;
    IF r.kind = 'dry_run' THEN
        RETURN 'it is a dry run; import the feed first';
    ELSIF r.status <> 'held' THEN
        RETURN format('it is %s, and holds no removals', r.status)
               || coalesce((SELECT ' (' || hold || ')' FROM feedd.run_removal WHERE id = r.id), '');
    ELSIF feedd.successor(r) IS NOT NULL THEN
        RETURN format('the later run %s knows better what is missing', feedd.successor(r));
    END IF;
    UPDATE feedd.run
    SET status = 'running', finished_at = NULL, progress_at = now(), deletes_last = false, awaits_siblings = false,
        batch = CASE WHEN queue IS NULL THEN new_batch ELSE batch END,
        chunks = CASE WHEN queue IS NOT NULL THEN 0 END
    WHERE id = r.id;
    UPDATE feedd.run_removal SET hold = NULL, sample = '{}', approved = true WHERE id = r.id;
    INSERT INTO feedd.chunk (run, kind, state) VALUES (r.id, 'removals', 'parked');
    RETURN NULL;
END $$;

-- Reopens a run that failed for its dead letters. Returns why it cannot, or NULL.
CREATE OR REPLACE FUNCTION feedd.retry(run_id bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
    later bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(feedd.lock_key('start'));
    SELECT * INTO r FROM feedd.run WHERE id = run_id FOR UPDATE;
    later := feedd.successor(r);
    IF r.status <> 'failed' THEN
        RETURN format('it is %s, and only a failed run can be retried', r.status);
    ELSIF later IS NOT NULL THEN
        RETURN format('the later run %s has been planned, and must not be overwritten; run the producer again', later);
    ELSIF r.queue IS NULL THEN
        RETURN 'it was applied with --direct; run the producer again';
    ELSIF r.chunks IS NULL THEN
        RETURN 'its publishing never finished; run the producer again';
    ELSIF r.dead = 0 OR feedd.outstanding(r) > 0 THEN
        RETURN 'it did not fail for dead letters alone; run the producer again';
    END IF;
    PERFORM feedd.keep_amounts(r, '{runs,run_seconds}');
    UPDATE feedd.run SET status = 'running', error = NULL, finished_at = NULL, progress_at = now(), dead = 0
    WHERE id = r.id;
    UPDATE feedd.chunk SET state = 'parked', attempts = 0, error = NULL, not_before = now()
    WHERE run = r.id AND state = 'dead';
    RETURN NULL;
END $$;

-- Takes a run of the service back to its start, under a new token, unless it needs its producer no more or a later
-- one has overtaken it, which those in `behind` cannot. Returns whether it is to be read.
CREATE OR REPLACE FUNCTION feedd.resume(run_id bigint, new_token bigint, behind bigint[] DEFAULT '{}')
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
BEGIN
    IF (SELECT chunks IS NOT NULL FROM feedd.run WHERE id = run_id) THEN
        RETURN false;
    END IF;
    -- Waits for the chunks that are being applied.
    PERFORM pg_advisory_xact_lock(feedd.lock_key('run ' || run_id));
    SELECT * INTO r FROM feedd.run WHERE id = run_id FOR UPDATE;
    IF r.finished_at IS NOT NULL AND (r.error IS DISTINCT FROM feedd.expiry() OR feedd.successor(r, behind) IS NOT NULL) THEN
        RETURN false;
    END IF;
    PERFORM feedd.keep_amounts(r, '{rows,runs,run_seconds}');
    DELETE FROM feedd.notice WHERE run = run_id;
    DELETE FROM feedd.chunk WHERE run = run_id;
    DELETE FROM feedd.reject WHERE run = run_id;
    DELETE FROM feedd.deferred WHERE run = run_id;
    DELETE FROM feedd.keys WHERE run = run_id;
    DELETE FROM feedd.run_plan WHERE id = run_id;
    DELETE FROM feedd.run_removal WHERE id = run_id;
    INSERT INTO feedd.run_request AS q (id, former_tokens) SELECT run_id, ARRAY[r.token] WHERE r.planned
    ON CONFLICT (id) DO UPDATE SET former_tokens = q.former_tokens || r.token;
    UPDATE feedd.run
    SET token = new_token, status = 'reading', error = NULL, finished_at = NULL, planned = false, rewrites = NULL,
        removes = false, written = false, sent = 0, read = 0, inserted = 0, updated = 0, unchanged = 0, superseded = 0,
        skipped = 0, rejected = 0, removed = 0, deferred = 0, dead = 0
    WHERE id = run_id;
    RETURN true;
END $$;

-- Renews the leases of the service's waiting requests, and reopens what has expired meanwhile. All at once, since a
-- later one that was reopened first would shut the earlier ones out.
CREATE OR REPLACE FUNCTION feedd.revive(batches bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    unread bigint[];
BEGIN
    PERFORM pg_advisory_xact_lock(feedd.lock_key('start'));
    UPDATE feedd.batch SET renewed_at = clock_timestamp() WHERE token = ANY (batches);
    unread := ARRAY(SELECT id FROM feedd.run WHERE batch = ANY (batches) AND chunks IS NULL
                                               AND (finished_at IS NULL OR error = feedd.expiry()));
    PERFORM feedd.resume(id, hashtextextended(random()::text, id), unread)
    FROM feedd.run WHERE id = ANY (unread) AND finished_at IS NOT NULL;
END $$;
