-- A job's life. Its advisory lock says who is applying it. Its row in feedd.chunk says what has become of it: it was
-- 'tried', is 'parked' until its turn, is 'applied', or is a 'dead' letter. A chunk has no row until one of these is true.

-- Decides what to do with a job: 'apply' it in this transaction, 'wait', 'drop' it, or call it 'unknown'.
CREATE OR REPLACE FUNCTION feedd.claim(run_id bigint, run_token bigint, job_kind text, job_number integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    free boolean := pg_try_advisory_xact_lock(feedd.lock_key(format('%s %s %s', job_kind, run_id, job_number)));
    r feedd.run;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(feedd.lock_key('run ' || run_id));
    SELECT * INTO r FROM feedd.run WHERE id = run_id;
    IF r.token IS DISTINCT FROM run_token OR NOT r.planned THEN
        RETURN CASE WHEN EXISTS (SELECT FROM feedd.run_request WHERE id = run_id AND run_token = ANY (former_tokens))
                    THEN 'drop' ELSE 'unknown' END;
    ELSIF r.finished_at IS NOT NULL
          OR EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND kind = job_kind AND number = job_number
                                               AND state IN ('applied', 'dead')) THEN
        RETURN 'drop';
    ELSIF NOT free OR feedd.blocker(r) IS NOT NULL OR r.parents <> '{}' AND feedd.orphaned(r) IS NOT NULL THEN
        RETURN 'wait';
    END IF;
    PERFORM feedd.commit_durably(), pg_advisory_xact_lock_shared(feedd.lock_key('busy'));
    RETURN 'apply';
END $$;

-- Volatile, so that after feedd.claim in the same statement it sees what the job's last claimant committed.
CREATE OR REPLACE FUNCTION feedd.rows_done(run_id bigint, job_kind text, job_number integer) RETURNS integer
LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce((SELECT rows_done FROM feedd.chunk WHERE run = run_id AND kind = job_kind AND number = job_number), 0);
END $$;

-- Locks a run's row, and says whether it is still open.
CREATE OR REPLACE FUNCTION feedd.lock_open_run(run_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM feedd.commit_durably();
    UPDATE feedd.run SET progress_at = clock_timestamp() WHERE id = run_id AND finished_at IS NULL;
    RETURN FOUND;
END $$;

-- Counts a try at a claimed job, or takes one back. Returns the tries so far.
CREATE OR REPLACE FUNCTION feedd.count_attempt(run_id bigint, job_kind text, job_number integer, change integer)
RETURNS integer LANGUAGE sql AS $$
    INSERT INTO feedd.chunk AS c (run, kind, number, state, attempts)
    SELECT run_id, job_kind, job_number, 'tried', greatest(change, 0) WHERE feedd.lock_open_run(run_id)
    ON CONFLICT (run, kind, number) DO UPDATE SET attempts = greatest(c.attempts + change, 0)
    RETURNING attempts
$$;

-- Stores a job, for whichever consumer finds its gate open.
CREATE OR REPLACE FUNCTION feedd.park(run_id bigint, job_kind text, job_number integer, chunk_body bytea, delay interval)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO feedd.chunk AS c (run, kind, number, state, body, not_before)
    SELECT run_id, job_kind, job_number, 'parked', chunk_body, now() + delay WHERE feedd.lock_open_run(run_id)
    ON CONFLICT (run, kind, number) DO UPDATE
    SET state = 'parked', body = coalesce(c.body, excluded.body), not_before = greatest(c.not_before, excluded.not_before)
    WHERE c.state IN ('tried', 'parked')
$$;

-- A parked job whose gate is open. Others leave it alone for a moment, until the caller has claimed it.
CREATE OR REPLACE FUNCTION feedd.take_parked(queues text[], own_run bigint)
RETURNS TABLE (run bigint, token bigint, kind text, number integer, queue text) LANGUAGE plpgsql AS $$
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
        WHERE run = r.id AND (kind, number) = (SELECT kind, number FROM feedd.chunk
                                               WHERE run = r.id AND state = 'parked' AND not_before <= now()
                                               ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING r.id, r.token, kind, number, r.queue;
        EXIT WHEN FOUND;
    END LOOP;
END $$;

-- Records a claimed job, in the transaction that wrote its rows. Fails with FD001 if the run has ended.
-- `done_so_far` is 0 unless some of its rows are left for another transaction.
CREATE OR REPLACE FUNCTION feedd.record(run_id bigint, job_kind text, job_number integer, new_inserted bigint,
                                        new_updated bigint, new_unchanged bigint, new_skipped bigint, new_rejected bigint,
                                        new_deferred bigint, done_so_far integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
BEGIN
    UPDATE feedd.run
    SET status = 'running', progress_at = clock_timestamp(), inserted = inserted + new_inserted,
        updated = updated + new_updated, unchanged = unchanged + new_unchanged, skipped = skipped + new_skipped,
        rejected = rejected + new_rejected, deferred = CASE job_kind WHEN 'deferred' THEN 0 ELSE deferred + new_deferred END
    WHERE id = run_id AND finished_at IS NULL
    RETURNING * INTO r;
    IF NOT FOUND THEN
        RAISE 'run % has ended', run_id USING ERRCODE = 'FD001';
    END IF;
    IF done_so_far > 0 THEN
        INSERT INTO feedd.chunk (run, kind, number, state, rows_done)
        VALUES (run_id, job_kind, job_number, 'tried', done_so_far)
        ON CONFLICT (run, kind, number) DO UPDATE SET rows_done = done_so_far;
    ELSE
        INSERT INTO feedd.chunk (run, kind, number, state) VALUES (run_id, job_kind, job_number, 'applied')
        ON CONFLICT (run, kind, number) DO UPDATE SET state = 'applied', body = NULL;
    END IF;
    PERFORM feedd.settle(r);
END $$;

-- Records a claimed job as a dead letter. Its run fails once the others have had their turn.
CREATE OR REPLACE FUNCTION feedd.dead_letter(run_id bigint, job_kind text, job_number integer, row_count bigint, chunk_body bytea,
                                             why text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    r feedd.run;
BEGIN
    -- There is nothing to replay: the next run finds the same rows missing.
    IF job_kind = 'removals' THEN
        PERFORM feedd.end_run(run_id, 'failed', format('its rows have landed, but its removals failed: %s', why));
        RETURN;
    END IF;
    UPDATE feedd.run
    SET status = 'running', progress_at = clock_timestamp(),
        dead = dead + CASE job_kind WHEN 'deferred' THEN deferred ELSE row_count - feedd.rows_done(run_id, job_kind, job_number) END
    WHERE id = run_id AND finished_at IS NULL
    RETURNING * INTO r;
    IF FOUND THEN
        INSERT INTO feedd.chunk (run, kind, number, state, body, error)
        VALUES (run_id, job_kind, job_number, 'dead', chunk_body, why)
        ON CONFLICT (run, kind, number) DO UPDATE SET state = 'dead', body = excluded.body, error = why;
        PERFORM feedd.settle(r);
    END IF;
END $$;

-- Records a chunk that was found in an error queue, if its run still expects it. Returns whether it is dead-lettered:
-- one whose turn has not come is parked instead.
CREATE OR REPLACE FUNCTION feedd.dead_letter_stray(run_id bigint, run_token bigint, chunk_number integer, row_count bigint,
                                                   chunk_body bytea, why text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    verdict text := feedd.claim(run_id, run_token, 'chunk', chunk_number);
BEGIN
    IF EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND kind = 'chunk' AND number = chunk_number AND state <> 'tried') THEN
        RETURN false;
    ELSIF verdict = 'apply' THEN
        PERFORM feedd.dead_letter(run_id, 'chunk', chunk_number, row_count, chunk_body, why);
    ELSIF verdict = 'wait' THEN
        PERFORM feedd.park(run_id, 'chunk', chunk_number, chunk_body, '0');
    END IF;
    RETURN verdict = 'apply';
END $$;
