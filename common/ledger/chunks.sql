-- A chunk's life. Its advisory lock says who is applying it; its row says what has become of it.

-- Decides what to do with a chunk: 'apply' it in this transaction, 'wait', 'drop' it, or call it 'unknown'.
CREATE OR REPLACE FUNCTION feedd.claim(run_id bigint, run_token bigint, chunk_number integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    free boolean := pg_try_advisory_xact_lock(feedd.lock_key(format('chunk %s %s', run_id, chunk_number)));
    r feedd.run;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(feedd.lock_key('run ' || run_id));
    SELECT * INTO r FROM feedd.run WHERE id = run_id;
    IF run_token = ANY (r.former_tokens) THEN
        RETURN 'drop';
    ELSIF r.token IS DISTINCT FROM run_token OR r.settings IS NULL THEN
        RETURN 'unknown';
    ELSIF r.finished_at IS NOT NULL
          OR EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND number = chunk_number AND state IN ('applied', 'dead')) THEN
        RETURN 'drop';
    ELSIF NOT free OR feedd.blocker(r) IS NOT NULL OR r.parents <> '{}' AND feedd.orphaned(r) IS NOT NULL THEN
        RETURN 'wait';
    END IF;
    PERFORM feedd.commit_durably(), pg_advisory_xact_lock_shared(feedd.lock_key('busy'));
    RETURN 'apply';
END $$;

-- Volatile, so that after feedd.claim in the same statement it sees what the chunk's last holder committed.
CREATE OR REPLACE FUNCTION feedd.rows_done(run_id bigint, chunk_number integer) RETURNS integer
LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce((SELECT rows_done FROM feedd.chunk WHERE run = run_id AND number = chunk_number), 0);
END $$;

-- Locks a run's row, and says whether it is still open.
CREATE OR REPLACE FUNCTION feedd.hold(run_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM feedd.commit_durably();
    UPDATE feedd.run SET progress_at = clock_timestamp() WHERE id = run_id AND finished_at IS NULL;
    RETURN FOUND;
END $$;

-- Counts a try at a claimed chunk, or takes one back. Returns the tries so far.
CREATE OR REPLACE FUNCTION feedd.count_attempt(run_id bigint, chunk_number integer, change integer) RETURNS integer
LANGUAGE sql AS $$
    INSERT INTO feedd.chunk AS c (run, number, state, attempts)
    SELECT run_id, chunk_number, 'tried', greatest(change, 0) WHERE feedd.hold(run_id)
    ON CONFLICT (run, number) DO UPDATE SET attempts = greatest(c.attempts + change, 0)
    RETURNING attempts
$$;

-- Sets a chunk aside, for whichever consumer finds its gate open.
CREATE OR REPLACE FUNCTION feedd.park(run_id bigint, chunk_number integer, chunk_body bytea, delay interval) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO feedd.chunk AS c (run, number, state, body, not_before)
    SELECT run_id, chunk_number, 'parked', chunk_body, now() + delay WHERE feedd.hold(run_id)
    ON CONFLICT (run, number) DO UPDATE
    SET state = 'parked', body = coalesce(c.body, excluded.body), not_before = greatest(c.not_before, excluded.not_before)
    WHERE c.state IN ('tried', 'parked')
$$;

-- A parked chunk whose gate is open. Others leave it alone for a moment, until its taker holds the lock.
CREATE OR REPLACE FUNCTION feedd.take_parked(queues text[], own_run bigint)
RETURNS TABLE (run bigint, token bigint, number integer, queue text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    own feedd.run;
    r feedd.run;
    waiting feedd.run; -- the last run whose removals were found to wait for a sibling
    awaited bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM feedd.chunk WHERE state = 'parked') THEN
        RETURN;
    END IF;
    SELECT * INTO own FROM feedd.run WHERE id = own_run;
    FOR r IN SELECT * FROM feedd.run
             WHERE finished_at IS NULL AND (queue = ANY (queues) OR queue IS NULL AND batch = own.batch AND instance IN (own.instance, ''))
               AND id IN (SELECT run FROM feedd.chunk WHERE state = 'parked' AND not_before <= now())
             ORDER BY id
    LOOP
        -- Thousands of instances may wait for the same sibling.
        CONTINUE WHEN r.written AND r.awaits_siblings
                      AND (r.batch, r.resource, r.target) = (waiting.batch, waiting.resource, waiting.target);
        awaited := feedd.blocker(r);
        IF r.written AND r.awaits_siblings AND awaited IS NOT NULL AND EXISTS (
            SELECT FROM feedd.run WHERE id = awaited AND (batch, resource, target, written) = (r.batch, r.resource, r.target, false))
        THEN
            waiting := r;
        END IF;
        CONTINUE WHEN awaited IS NOT NULL OR feedd.orphaned(r) IS NOT NULL;
        RETURN QUERY
        UPDATE feedd.chunk SET not_before = now() + '2 s'
        WHERE run = r.id AND number = (SELECT number FROM feedd.chunk WHERE run = r.id AND state = 'parked' AND not_before <= now()
                                       ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING r.id, r.token, number, r.queue;
        EXIT WHEN FOUND;
    END LOOP;
END $$;

-- Books a claimed chunk, in the transaction that wrote its rows. Fails with FD001 if the run has ended.
-- `done_so_far` is 0 unless some of its rows are left for another transaction.
CREATE OR REPLACE FUNCTION feedd.record(run_id bigint, chunk_number integer, new_inserted bigint, new_updated bigint,
                                        new_unchanged bigint, new_skipped bigint, new_rejected bigint,
                                        new_deferred bigint, done_so_far integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
BEGIN
    UPDATE feedd.run
    SET status = 'running', progress_at = clock_timestamp(), inserted = inserted + new_inserted,
        updated = updated + new_updated, unchanged = unchanged + new_unchanged, skipped = skipped + new_skipped,
        rejected = rejected + new_rejected, deferred = CASE chunk_number WHEN 0 THEN 0 ELSE deferred + new_deferred END
    WHERE id = run_id AND finished_at IS NULL
    RETURNING * INTO r;
    IF NOT FOUND THEN
        RAISE 'run % has ended', run_id USING ERRCODE = 'FD001';
    END IF;
    IF done_so_far > 0 THEN
        INSERT INTO feedd.chunk (run, number, state, rows_done) VALUES (run_id, chunk_number, 'tried', done_so_far)
        ON CONFLICT (run, number) DO UPDATE SET rows_done = done_so_far;
    ELSE
        INSERT INTO feedd.chunk (run, number, state) VALUES (run_id, chunk_number, 'applied')
        ON CONFLICT (run, number) DO UPDATE SET state = 'applied', body = NULL;
    END IF;
    PERFORM feedd.settle(r);
END $$;

-- Books a claimed chunk as a dead letter. Its run fails once the others have had their turn.
CREATE OR REPLACE FUNCTION feedd.bury(run_id bigint, chunk_number integer, row_count bigint, chunk_body bytea, why text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
BEGIN
    -- There is nothing to replay: the next run finds the same rows missing.
    IF chunk_number >= 1 << 30 THEN
        PERFORM feedd.end_run(run_id, 'failed', format('its rows have landed, but its removals failed: %s', why));
        RETURN;
    END IF;
    UPDATE feedd.run
    SET status = 'running', progress_at = clock_timestamp(),
        dead = dead + CASE chunk_number WHEN 0 THEN deferred ELSE row_count - feedd.rows_done(run_id, chunk_number) END
    WHERE id = run_id AND finished_at IS NULL
    RETURNING * INTO r;
    IF FOUND THEN
        INSERT INTO feedd.chunk (run, number, state, body, error) VALUES (run_id, chunk_number, 'dead', chunk_body, why)
        ON CONFLICT (run, number) DO UPDATE SET state = 'dead', body = excluded.body, error = why;
        PERFORM feedd.settle(r);
    END IF;
END $$;

-- Books a chunk that was found in an error queue, if its run still expects it. Returns whether it is buried: one
-- whose turn has not come is parked instead.
CREATE OR REPLACE FUNCTION feedd.bury_stray(run_id bigint, run_token bigint, chunk_number integer, row_count bigint,
                                            chunk_body bytea, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    verdict text := feedd.claim(run_id, run_token, chunk_number);
BEGIN
    IF EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND number = chunk_number AND state <> 'tried') THEN
        RETURN false;
    ELSIF verdict = 'apply' THEN
        PERFORM feedd.bury(run_id, chunk_number, row_count, chunk_body, why);
    ELSIF verdict = 'wait' THEN
        PERFORM feedd.park(run_id, chunk_number, chunk_body, '0');
    END IF;
    RETURN verdict = 'apply';
END $$;

-- Whether a consumer is applying a chunk, and so may have others in its prefetch.
CREATE OR REPLACE FUNCTION feedd.anyone_busy() RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_locks
                   WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = feedd.lock_key('busy')
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
$$;

-- The published runs of a queue that still expect chunks from it, and have had none for `quiet`.
CREATE OR REPLACE FUNCTION feedd.starved(queue_name text, quiet interval) RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT id FROM feedd.run r
    WHERE finished_at IS NULL AND queue = queue_name AND progress_at < now() - quiet AND NOT written
      AND chunks > (SELECT count(*) FROM feedd.chunk WHERE run = r.id AND number > 0 AND state <> 'tried')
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
