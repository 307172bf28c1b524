-- A run's life. Whatever changes a run locks its row first and the rows of its chunks second.

CREATE OR REPLACE FUNCTION feedd.lock_key(name text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended('feedd ' || name, 0)
$$;

-- What has been acknowledged must survive a crash of the server.
CREATE OR REPLACE FUNCTION feedd.commit_durably() RETURNS void LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
$$;

-- The gate: the earliest run that must end before this one may write, or NULL.
CREATE OR REPLACE FUNCTION feedd.blocker(r feedd.run) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT min(id) FROM feedd.run
    WHERE finished_at IS NULL AND r.finished_at IS NULL AND id < r.id
      AND (resource = r.resource OR resource = ANY (r.after))
$$;

-- Ending a run fences its chunks off: each one updates the run's row before it commits.
CREATE OR REPLACE FUNCTION feedd.end_run(run_id bigint, how text, why text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM feedd.commit_durably();
    UPDATE feedd.run SET status = how, error = why, finished_at = clock_timestamp()
    WHERE id = run_id AND finished_at IS NULL;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    -- A run with dead letters keeps its books, for a retry.
    IF NOT EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND state = 'dead') THEN
        DELETE FROM feedd.chunk WHERE run = run_id;
        -- A last pass locks these before the run's row, so waiting would deadlock. What it holds is left to prune.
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

-- Draws the consequence of a planned run's counts; the caller holds its row.
CREATE OR REPLACE FUNCTION feedd.settle(r feedd.run) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF r.rejected > r.max_rejects THEN
        PERFORM feedd.end_run(r.id, 'failed', format(
            '%s of %s rows are rejected, more than max_rejects allows (%s); see feeddctl rejects %s',
            r.rejected, r.read, r.max_rejects, r.id));
    ELSIF feedd.outstanding(r) > 0 THEN
        RETURN;
    ELSIF r.dead > 0 THEN
        PERFORM feedd.end_run(r.id, 'failed', (
            SELECT format('%s %s could not be applied: %s', count(*),
                          CASE count(*) WHEN 1 THEN 'chunk' ELSE 'chunks' END, (array_agg(error ORDER BY number))[1])
            FROM feedd.chunk WHERE run = r.id AND state = 'dead'));
    ELSIF r.deferred > 0 THEN
        INSERT INTO feedd.chunk (run, number, state) VALUES (r.id, 0, 'parked') ON CONFLICT DO NOTHING;
    ELSIF r.rejected > 0 AND r.rejected + r.superseded = r.read THEN
        PERFORM feedd.end_run(r.id, 'failed', format('every row is rejected; see feeddctl rejects %s', r.id));
    ELSE
        PERFORM feedd.end_run(r.id, 'completed', NULL);
    END IF;
END $$;

-- Fails the runs whose producers have stopped renewing. After a restart they get a lease's time to come back.
CREATE OR REPLACE FUNCTION feedd.expire() RETURNS void LANGUAGE sql AS $$
    SELECT feedd.end_run(id, 'failed', 'its producer died or lost the database before it was done; run it again')
    FROM (SELECT id FROM feedd.run
          WHERE finished_at IS NULL AND chunks IS NULL
            AND greatest(renewed_at, pg_postmaster_start_time()) + lease < now()
          FOR UPDATE SKIP LOCKED) expired
$$;

-- Reopens a run that failed for its dead letters. Returns why it cannot, or NULL.
CREATE OR REPLACE FUNCTION feedd.retry(run_id bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
    later bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(feedd.lock_key('start'));
    SELECT * INTO r FROM feedd.run WHERE id = run_id FOR UPDATE;
    SELECT max(id) INTO later FROM feedd.run
    WHERE id > r.id AND (resource = r.resource OR r.resource = ANY (after) AND target = r.target)
      AND (finished_at IS NULL OR settings IS NOT NULL);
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
    UPDATE feedd.run SET status = 'running', error = NULL, finished_at = NULL, progress_at = now(), dead = 0
    WHERE id = r.id;
    UPDATE feedd.chunk SET state = 'parked', attempts = 0, error = NULL, not_before = now()
    WHERE run = r.id AND state = 'dead';
    RETURN NULL;
END $$;

-- Forgets the runs that ended more than `age` ago, but for each resource's last. Returns how many.
CREATE OR REPLACE FUNCTION feedd.prune(age interval, only_resource text) RETURNS bigint LANGUAGE sql AS $$
    WITH runs AS (
        DELETE FROM feedd.run WHERE id = ANY (ARRAY(
            SELECT id FROM feedd.run r
            WHERE finished_at < now() - age AND (only_resource IS NULL OR resource = only_resource)
              AND EXISTS (SELECT FROM feedd.run WHERE resource = r.resource AND id > r.id)
            FOR UPDATE SKIP LOCKED))
        RETURNING id
    ), chunks AS (DELETE FROM feedd.chunk WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), rejects AS (DELETE FROM feedd.reject WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), deferred AS (DELETE FROM feedd.deferred WHERE run = ANY (ARRAY(SELECT id FROM runs)))
    SELECT count(*) FROM runs
$$;
