SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA feedd;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE feedd.run (
    id bigint NOT NULL,
    token bigint NOT NULL,
    batch bigint NOT NULL,
    resource text NOT NULL,
    instance text NOT NULL,
    after text[] NOT NULL,
    parents bigint[] NOT NULL,
    deletes boolean NOT NULL,
    deletes_last boolean NOT NULL,
    queue text,
    source text NOT NULL,
    target text,
    status text DEFAULT 'reading'::text NOT NULL,
    error text,
    format integer NOT NULL,
    settings text,
    fields text[],
    unmatched text[] DEFAULT '{}'::text[] NOT NULL,
    rewrites text[],
    max_rejects bigint,
    sent bigint DEFAULT 0 NOT NULL,
    chunks integer,
    read bigint DEFAULT 0 NOT NULL,
    inserted bigint DEFAULT 0 NOT NULL,
    updated bigint DEFAULT 0 NOT NULL,
    unchanged bigint DEFAULT 0 NOT NULL,
    superseded bigint DEFAULT 0 NOT NULL,
    skipped bigint DEFAULT 0 NOT NULL,
    rejected bigint DEFAULT 0 NOT NULL,
    removed bigint DEFAULT 0 NOT NULL,
    deferred bigint DEFAULT 0 NOT NULL,
    dead bigint DEFAULT 0 NOT NULL,
    removal text,
    written boolean DEFAULT false NOT NULL,
    open_keys boolean DEFAULT false NOT NULL,
    owned bigint DEFAULT 0 NOT NULL,
    missing bigint DEFAULT 0 NOT NULL,
    protected bigint DEFAULT 0 NOT NULL,
    blocks integer DEFAULT 0 NOT NULL,
    jobs integer DEFAULT 0 NOT NULL,
    hold text,
    sample text[] DEFAULT '{}'::text[] NOT NULL,
    former_tokens bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    request bigint,
    request_group text,
    request_ref text,
    preview text,
    notifies boolean DEFAULT false NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    progress_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT run_removal_check CHECK ((removal = ANY (ARRAY['listed'::text, 'unlisted'::text])))
);
CREATE FUNCTION feedd.amounts(r feedd.run) RETURNS TABLE(metric text, label text, amount numeric)
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM (VALUES
        ('rows', 'inserted', r.inserted::numeric), ('rows', 'updated', r.updated), ('rows', 'unchanged', r.unchanged),
        ('rows', 'superseded', r.superseded), ('rows', 'skipped', r.skipped), ('rows', 'rejected', r.rejected),
        ('rows', 'removed', r.removed), ('runs', r.status, (r.finished_at IS NOT NULL AND r.batch <> 0)::int),
        ('run_seconds', r.status, CASE WHEN r.batch <> 0 THEN extract(epoch FROM r.finished_at - r.started_at)::numeric END)
    ) amounts (metric, label, amount)
    WHERE r.preview IS NULL AND (metric = 'rows' OR amount > 0 AND r.status <> 'held')
$$;
CREATE FUNCTION feedd.anyone_busy() RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT EXISTS (SELECT FROM pg_locks
                   WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = feedd.lock_key('busy')
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
$$;
CREATE FUNCTION feedd.approve(run_id bigint, new_batch bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    r feedd.run;
BEGIN
    PERFORM pg_advisory_xact_lock(feedd.lock_key('start')), feedd.commit_durably();
    SELECT * INTO r FROM feedd.run WHERE id = run_id FOR UPDATE;
    IF r.preview IS NOT NULL THEN
        RETURN 'it is a dry run; import the feed first';
    ELSIF r.status <> 'held' THEN
        RETURN format('it is %s, and holds no removals', r.status) || coalesce(' (' || r.hold || ')', '');
    ELSIF feedd.successor(r) IS NOT NULL THEN
        RETURN format('the later run %s knows better what is missing', feedd.successor(r));
    END IF;
    UPDATE feedd.run
    SET status = 'running', finished_at = NULL, progress_at = now(), hold = NULL, sample = '{}', deletes_last = false,
        batch = CASE WHEN queue IS NULL THEN new_batch ELSE batch END,
        chunks = CASE WHEN queue IS NOT NULL THEN 0 END
    WHERE id = r.id;
    PERFORM feedd.start_removals(r);
    RETURN NULL;
END $$;
CREATE FUNCTION feedd.blocker(r feedd.run) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    RETURN (SELECT min(id) FROM (
        SELECT id FROM feedd.run
        WHERE finished_at IS NULL AND instance = r.instance
          AND (id < r.id AND resource = r.resource
               OR r.written AND r.deletes_last AND batch = r.batch AND r.id = ANY (parents) AND r.resource = ANY (after))
        UNION ALL
        SELECT id FROM feedd.run
        WHERE finished_at IS NULL AND id = ANY (r.parents) AND NOT (written AND deletes_last AND batch = r.batch)
        OFFSET 0) blockers WHERE r.finished_at IS NULL);
END $$;
CREATE FUNCTION feedd.bury(run_id bigint, chunk_number integer, row_count bigint, chunk_body bytea, why text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    r feedd.run;
BEGIN
    -- There is nothing to replay: the next run finds the same rows missing.
    IF chunk_number >= 1 << 30 THEN
        PERFORM feedd.end_run(run_id, 'failed', format('its rows have landed, but its removals failed: %s', why));
        RETURN;
    END IF;
    UPDATE feedd.run
    SET status = 'running', progress_at = clock_timestamp(), dead = dead + CASE chunk_number WHEN 0 THEN deferred ELSE row_count END
    WHERE id = run_id AND finished_at IS NULL
    RETURNING * INTO r;
    IF FOUND THEN
        INSERT INTO feedd.chunk (run, number, state, body, error) VALUES (run_id, chunk_number, 'dead', chunk_body, why)
        ON CONFLICT (run, number) DO UPDATE SET state = 'dead', body = excluded.body, error = why;
        PERFORM feedd.settle(r);
    END IF;
END $$;
CREATE FUNCTION feedd.claim(run_id bigint, run_token bigint, chunk_number integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION feedd.commit_durably() RETURNS void
    LANGUAGE sql
    AS $$
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
$$;
CREATE FUNCTION feedd.count_attempt(run_id bigint, chunk_number integer, change integer) RETURNS integer
    LANGUAGE sql
    AS $$
    INSERT INTO feedd.chunk AS c (run, number, state, attempts)
    SELECT run_id, chunk_number, 'tried', greatest(change, 0) WHERE feedd.hold(run_id)
    ON CONFLICT (run, number) DO UPDATE SET attempts = greatest(c.attempts + change, 0)
    RETURNING attempts
$$;
CREATE FUNCTION feedd.end_run(run_id bigint, how text, why text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM feedd.commit_durably();
    UPDATE feedd.run SET status = how, error = why, finished_at = clock_timestamp()
    WHERE id = run_id AND (finished_at IS NULL OR status = 'held' AND how = 'cancelled' AND preview IS NULL);
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM feedd.void_held(r) FROM feedd.run r WHERE id = run_id;
    INSERT INTO feedd.notice (run) SELECT id FROM feedd.run WHERE id = run_id AND notifies;
    -- A run with dead letters keeps its books, for a retry.
    IF NOT EXISTS (SELECT FROM feedd.chunk WHERE run = run_id AND state = 'dead') THEN
        DELETE FROM feedd.chunk WHERE run = run_id;
        DELETE FROM feedd.keys WHERE run = run_id AND (how <> 'held' OR kind = 'present');
        -- A last pass locks these before the run's row, so waiting would deadlock. What it holds is left to prune.
        DELETE FROM feedd.deferred WHERE run = run_id AND ordinal = ANY (ARRAY(
            SELECT ordinal FROM feedd.deferred WHERE run = run_id FOR UPDATE SKIP LOCKED));
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION feedd.expire() RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION feedd.expiry() RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT 'its producer died or lost the database before it was done; run it again'
$$;
CREATE FUNCTION feedd.find_parents(new_batch bigint, new_resource text, new_instance text, names text[], tables text[]) RETURNS bigint[]
    LANGUAGE sql
    AS $$
    WITH parent AS (
        SELECT DISTINCT ON (resource, instance) id, parents FROM feedd.run
        WHERE (finished_at IS NULL OR batch = new_batch) AND resource <> new_resource
          AND feedd.overlap(instance, new_instance) AND (resource = ANY (names) OR target = ANY (tables))
        ORDER BY resource, instance, id DESC
    )
    SELECT ARRAY(SELECT id FROM parent UNION SELECT unnest(parents) FROM parent)
$$;
CREATE FUNCTION feedd.hold(run_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM feedd.commit_durably();
    UPDATE feedd.run SET progress_at = clock_timestamp() WHERE id = run_id AND finished_at IS NULL;
    RETURN FOUND;
END $$;
CREATE FUNCTION feedd.is_unsettled(r feedd.run, looked_up text[]) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN RETURN (
    WITH RECURSIVE watched (oid, name) AS (
        SELECT feedd.table_of(r.target), NULL::text COLLATE "C"
        UNION
        SELECT to_regclass(looked_up[i]), looked_up[i + 1] FROM generate_series(1, cardinality(looked_up), 2) AS i
        UNION
        SELECT confrelid, attname::text FROM watched
        JOIN pg_constraint ON conrelid = watched.oid AND contype = 'f'
        JOIN pg_attribute ON attrelid = confrelid AND attnum = ANY (confkey)
    )
    SELECT EXISTS (
        SELECT FROM feedd.run o
        WHERE finished_at IS NULL AND id < r.id AND feedd.overlap(instance, r.instance)
          AND (resource = r.resource OR target = r.target
               OR id = ANY (r.parents) AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = feedd.table_of(target)
                                                                            AND NOT tgisinternal AND tgtype & 2 = 0)
               OR EXISTS (SELECT FROM watched WHERE oid = feedd.table_of(target)
                            AND (rewrites IS NULL OR name = ANY (rewrites) OR deletes AND batch <> r.batch)))));
END $$;
CREATE FUNCTION feedd.keep_amounts(r feedd.run, metrics text[]) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO feedd.total AS t SELECT r.resource, * FROM feedd.amounts(r) WHERE metric = ANY (metrics) AND amount > 0
    ORDER BY 2, 3 ON CONFLICT (resource, metric, label) DO UPDATE SET amount = t.amount + excluded.amount
$$;
CREATE FUNCTION feedd.lock_key(name text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT hashtextextended('feedd ' || name, 0)
$$;
CREATE FUNCTION feedd.open_queues() RETURNS TABLE(queue text, active boolean)
    LANGUAGE sql STABLE
    AS $$
    WITH open AS MATERIALIZED (
        SELECT id, queue, status, chunks, feedd.blocker(r) FROM feedd.run r WHERE finished_at IS NULL
    )
    SELECT queue, bool_or(status <> 'reading' AND blocker IS NULL
                          AND (chunks IS NULL OR id IN (SELECT blocker FROM open WHERE blocker IS NOT NULL)
                               OR EXISTS (SELECT FROM feedd.chunk WHERE run = open.id AND state = 'parked')))
    FROM open GROUP BY queue
$$;
CREATE FUNCTION feedd.orphaned(r feedd.run) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT format('it comes after run %s of %s, which %s; mend that, and run both again', id, resource,
                  CASE status WHEN 'failed' THEN status ELSE 'was cancelled' END)
    FROM feedd.run WHERE id = ANY (r.parents) AND status IN ('failed', 'cancelled') AND NOT written
    ORDER BY id LIMIT 1
$$;
CREATE FUNCTION feedd.outstanding(r feedd.run) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT r.read - r.inserted - r.updated - r.unchanged - r.superseded - r.skipped - r.rejected
           - r.deferred - r.dead
$$;
CREATE FUNCTION feedd.overlap(one_instance text, other text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT one_instance = other OR '' IN (one_instance, other)
$$;
CREATE FUNCTION feedd.park(run_id bigint, chunk_number integer, chunk_body bytea, delay interval) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO feedd.chunk AS c (run, number, state, body, not_before)
    SELECT run_id, chunk_number, 'parked', chunk_body, now() + delay WHERE feedd.hold(run_id)
    ON CONFLICT (run, number) DO UPDATE
    SET state = 'parked', body = coalesce(c.body, excluded.body), not_before = greatest(c.not_before, excluded.not_before)
    WHERE c.state IN ('tried', 'parked')
$$;
CREATE FUNCTION feedd.prune(age interval, only_resource text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    forgotten bigint;
BEGIN
    IF only_resource IS NOT NULL AND NOT EXISTS (SELECT FROM feedd.run WHERE resource = only_resource AND finished_at < now() - age) THEN
        RETURN 0;
    END IF;
    WITH runs AS (
        DELETE FROM feedd.run gone WHERE id = ANY (ARRAY(
            SELECT id FROM feedd.run r
            WHERE finished_at < now() - age AND (only_resource IS NULL OR resource = only_resource)
              AND EXISTS (SELECT FROM feedd.run WHERE resource = r.resource AND instance = r.instance AND id > r.id
                            AND (preview IS NULL OR r.preview IS NOT NULL))
            FOR UPDATE SKIP LOCKED))
        RETURNING id, batch, resource, gone
    ), totals AS (
        INSERT INTO feedd.total AS t SELECT resource, metric, label, sum(amount) FROM runs, feedd.amounts(gone)
        GROUP BY 1, 2, 3
        UNION ALL
        SELECT resource, 'last_success', (gone).instance, extract(epoch FROM max((gone).finished_at))::numeric FROM runs
        WHERE (gone).status = 'completed' AND (gone).preview IS NULL GROUP BY 1, 3
        ORDER BY 1, 2, 3
        ON CONFLICT (resource, metric, label) DO UPDATE
        SET amount = CASE t.metric WHEN 'last_success' THEN greatest(t.amount, excluded.amount) ELSE t.amount + excluded.amount END
    ), notices AS (DELETE FROM feedd.notice WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), batches AS (
        DELETE FROM feedd.batch b WHERE token IN (SELECT batch FROM runs)
          AND NOT EXISTS (SELECT FROM feedd.run WHERE batch = b.token AND id NOT IN (SELECT id FROM runs))
    ), keys AS (DELETE FROM feedd.keys WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), chunks AS (DELETE FROM feedd.chunk WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), rejects AS (DELETE FROM feedd.reject WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), deferred AS (DELETE FROM feedd.deferred WHERE run = ANY (ARRAY(SELECT id FROM runs)))
    SELECT count(*) INTO forgotten FROM runs;
    RETURN forgotten;
END $$;
CREATE FUNCTION feedd.record(run_id bigint, chunk_number integer, new_inserted bigint, new_updated bigint, new_unchanged bigint, new_skipped bigint, new_rejected bigint, new_deferred bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
    INSERT INTO feedd.chunk (run, number, state) VALUES (run_id, chunk_number, 'applied')
    ON CONFLICT (run, number) DO UPDATE SET state = 'applied', body = NULL;
    PERFORM feedd.settle(r);
END $$;
CREATE FUNCTION feedd.resume(run_id bigint, new_token bigint, behind bigint[] DEFAULT '{}'::bigint[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
    UPDATE feedd.run
    SET former_tokens = CASE WHEN settings IS NULL THEN former_tokens ELSE former_tokens || token END, token = new_token,
        status = 'reading', error = NULL, finished_at = NULL, settings = NULL, rewrites = NULL, removal = NULL,
        written = false, hold = NULL, sample = '{}', sent = 0, read = 0, inserted = 0, updated = 0, unchanged = 0,
        superseded = 0, skipped = 0, rejected = 0, removed = 0, deferred = 0, dead = 0, missing = 0, protected = 0
    WHERE id = run_id;
    RETURN true;
END $$;
CREATE FUNCTION feedd.retry(run_id bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION feedd.revive(batches bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION feedd.settle(r feedd.run) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF r.status = 'queued' AND feedd.orphaned(r) IS NOT NULL THEN
        PERFORM feedd.end_run(r.id, 'failed', feedd.orphaned(r));
    ELSIF r.rejected > r.max_rejects THEN
        PERFORM feedd.end_run(r.id, 'failed', format(
            '%s of %s rows are rejected, more than max_rejects allows (%s); see feeddctl rejects %s',
            r.rejected, r.read, r.max_rejects, r.id));
    ELSIF feedd.outstanding(r) > 0 OR EXISTS (SELECT FROM feedd.chunk
                                              WHERE run = r.id AND number >= 1 << 30 AND state = 'parked') THEN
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
    ELSIF r.removal IS NOT NULL AND NOT r.written THEN
        UPDATE feedd.run SET written = true WHERE id = r.id;
        INSERT INTO feedd.chunk (run, number, state) VALUES (r.id, 1 << 30, 'parked');
    ELSE
        PERFORM feedd.end_run(r.id, CASE WHEN r.hold IS NULL THEN 'completed' ELSE 'held' END, NULL);
    END IF;
END $$;
CREATE FUNCTION feedd.start_removals(r feedd.run) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO feedd.chunk (run, number, state) SELECT r.id, (1 << 30) + generate_series(1, r.jobs), 'parked'
$$;
CREATE FUNCTION feedd.starved(queue_name text, quiet interval) RETURNS SETOF bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT id FROM feedd.run r
    WHERE finished_at IS NULL AND queue = queue_name AND progress_at < now() - quiet AND NOT written
      AND chunks > (SELECT count(*) FROM feedd.chunk WHERE run = r.id AND number > 0 AND state <> 'tried')
$$;
CREATE FUNCTION feedd.successor(r feedd.run, ignored bigint[] DEFAULT '{}'::bigint[]) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT max(id) FROM feedd.run
    WHERE id > r.id AND (finished_at IS NULL OR settings IS NOT NULL) AND batch <> 0 AND feedd.overlap(instance, r.instance)
      AND id <> ALL (ignored)
      AND (resource = r.resource OR r.resource = ANY (after) AND target = r.target
           AND (NOT r.written OR batch <> r.batch))
$$;
CREATE FUNCTION feedd.table_of(target text) RETURNS oid
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE WHEN target NOT LIKE 'writer %' THEN to_regclass(target)::oid END
$$;
CREATE FUNCTION feedd.take_parked(queues text[], own_run bigint) RETURNS TABLE(run bigint, token bigint, number integer, queue text)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (SELECT FROM feedd.chunk WHERE state = 'parked') THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH open AS MATERIALIZED (
        SELECT id, token, queue FROM feedd.run r
        WHERE finished_at IS NULL
          AND (queue = ANY (queues) OR queue IS NULL AND EXISTS (
                   SELECT FROM feedd.run own WHERE id = own_run AND batch = r.batch AND r.instance IN (instance, '')))
          AND feedd.blocker(r) IS NULL AND feedd.orphaned(r) IS NULL
        ORDER BY id
    ), next AS MATERIALIZED (
        SELECT open.*, c.number
        FROM open, LATERAL (SELECT number FROM feedd.chunk
                            WHERE run = open.id AND state = 'parked' AND not_before <= now()
                            ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED) c
        LIMIT 1
    )
    UPDATE feedd.chunk c SET not_before = now() + '2 s' FROM next WHERE c.run = next.id AND c.number = next.number
    RETURNING next.id, next.token, next.number, next.queue;
END $$;
CREATE FUNCTION feedd.void_held(r feedd.run) RETURNS void
    LANGUAGE sql
    AS $$
    WITH voided AS (
        UPDATE feedd.run SET status = 'completed', hold = format('%s; run %s has voided these removals', hold, r.id)
        WHERE resource = r.resource AND instance = r.instance AND id < r.id AND status = 'held' AND r.settings IS NOT NULL
        RETURNING id
    )
    DELETE FROM feedd.keys WHERE run = ANY (ARRAY(SELECT id FROM voided))
$$;
CREATE TABLE feedd.batch (
    token bigint NOT NULL,
    owner text NOT NULL,
    lease interval NOT NULL,
    renewed_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE feedd.chunk (
    run bigint NOT NULL,
    number integer NOT NULL,
    state text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    not_before timestamp with time zone DEFAULT now() NOT NULL,
    body bytea,
    error text,
    CONSTRAINT chunk_state_check CHECK ((state = ANY (ARRAY['tried'::text, 'parked'::text, 'applied'::text, 'dead'::text])))
);
ALTER TABLE ONLY feedd.chunk ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE TABLE feedd.deferred (
    run bigint NOT NULL,
    ordinal bigint NOT NULL,
    contested boolean NOT NULL,
    record bytea NOT NULL
);
CREATE TABLE feedd.keys (
    run bigint NOT NULL,
    kind text NOT NULL,
    number integer NOT NULL,
    keys text[] NOT NULL,
    CONSTRAINT keys_kind_check CHECK ((kind = ANY (ARRAY['present'::text, 'missing'::text])))
);
ALTER TABLE ONLY feedd.keys ALTER COLUMN keys SET STORAGE EXTERNAL;
CREATE TABLE feedd.notice (
    id bigint NOT NULL,
    run bigint NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE feedd.notice ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME feedd.notice_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE feedd.reject (
    run bigint NOT NULL,
    ordinal bigint NOT NULL,
    line bigint NOT NULL,
    column_name text,
    reason text NOT NULL,
    error text NOT NULL,
    hides_key boolean NOT NULL,
    record bytea NOT NULL
);
ALTER TABLE feedd.run ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME feedd.run_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE feedd.total (
    resource text NOT NULL,
    metric text NOT NULL,
    label text NOT NULL,
    amount numeric NOT NULL
);
CREATE TABLE feedd.version (
    version integer NOT NULL
);
CREATE TABLE public.approved (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.brand (
    id integer NOT NULL,
    name text
);
CREATE SEQUENCE public.brand_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.brand_id_seq OWNED BY public.brand.id;
CREATE TABLE public.branded (
    sku text NOT NULL,
    brand_id integer
);
CREATE TABLE public.cascading (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.dead (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.half_removed (
    id integer NOT NULL
);
CREATE TABLE public.held (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.log (
    sku text,
    run bigint NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    change text NOT NULL,
    old_price integer,
    new_price integer
);
CREATE TABLE public.logged (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.marked (
    sku text NOT NULL,
    price integer,
    active boolean,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.noticed (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.parked (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.pruned (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.queued (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.rejected (
    sku text NOT NULL,
    price numeric,
    CONSTRAINT rejected_price_check CHECK ((price >= (0)::numeric))
);
CREATE TABLE public.review (
    id integer NOT NULL,
    sku text
);
CREATE SEQUENCE public.review_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.review_id_seq OWNED BY public.review.id;
CREATE TABLE public.streamed (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
CREATE TABLE public.swapped (
    sku text NOT NULL,
    slug text
);
CREATE TABLE public.uploaded (
    sku text NOT NULL,
    price integer,
    CONSTRAINT queued_price_check CHECK ((price >= 0))
);
ALTER TABLE ONLY public.brand ALTER COLUMN id SET DEFAULT nextval('public.brand_id_seq'::regclass);
ALTER TABLE ONLY public.review ALTER COLUMN id SET DEFAULT nextval('public.review_id_seq'::regclass);
INSERT INTO feedd.batch VALUES
	(6361705027631661756, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.115541+00'),
	(7433942983131572384, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.183221+00'),
	(4646237314130825161, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.248734+00'),
	(-3889416255056395229, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.379544+00'),
	(-8552954976604306383, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.445468+00'),
	(3756721640494425527, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.701241+00'),
	(6760512806957351025, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.785182+00'),
	(-5743224874687277817, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:08.847619+00'),
	(2048172256595021616, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.075236+00'),
	(6260710740859546357, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.274978+00'),
	(5757374485693597118, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.336647+00'),
	(-1145877676375770396, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.549136+00'),
	(-790226345719187367, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.613979+00'),
	(-1213672024678288469, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.862544+00'),
	(-5696071940728106983, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.925635+00'),
	(6235846238956084233, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:09.989813+00'),
	(1787873544235378297, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.054568+00'),
	(-1572408115242087078, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.119534+00'),
	(7200637827751466145, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.284921+00'),
	(4658392968847130855, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.350557+00'),
	(-3732473027048157006, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.758801+00'),
	(4834158826691470857, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.859111+00'),
	(2160746152609656145, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:10.922565+00'),
	(2345616211421872599, 'process 1 on importer', '00:10:00', '2027-01-04 15:59:11.2841+00'),
	(-6404234849558626809, 'process 1 on importer', '00:10:00', '2027-01-04 15:59:11.317774+00'),
	(-4767857284378699121, 'process 1 on importer', '00:00:30', '2027-01-04 15:59:11.353468+00');
INSERT INTO feedd.chunk VALUES
	(5, 1, 'applied', 0, '2027-01-04 15:59:08.310975+00', NULL, NULL),
	(7, 1, 'parked', 0, '2027-01-04 15:59:08.506429+00', '\x6665656464000001000000000000000799bf5abb8fcc617e000000010000000a882bfcd05f2a2623db125186e25d6d7b000000000c000200075030303030300232000000000c010300075030303030310232000000000c020400075030303030320232000000000c030500075030303030330232000000000c040600075030303030340232000000000c050700075030303030350232000000000c060800075030303030360232000000000c070900075030303030370232000000000c080a00075030303030380232000000000c090b00075030303030390232', NULL),
	(7, 2, 'parked', 0, '2027-01-04 15:59:08.512343+00', '\x6665656464000001000000000000000799bf5abb8fcc617e0000000200000009f280720b24a55018455834183721856a000000000c0a0c00075030303031300232000000000c0b0d00075030303031310232000000000c0c0e00075030303031320232000000000c0d0f00075030303031330232000000000c0e1000075030303031340232000000000c0f1100075030303031350232000000000c101200075030303031360232000000000c111300075030303031370232000000000c121400075030303031380232', NULL),
	(11, 1, 'applied', 0, '2027-01-04 15:59:08.916843+00', NULL, NULL),
	(11, 2, 'applied', 0, '2027-01-04 15:59:08.927841+00', NULL, NULL),
	(11, 0, 'parked', 0, '2027-01-04 15:59:10.929072+00', NULL, NULL),
	(12, 1, 'applied', 0, '2027-01-04 15:59:09.137317+00', NULL, NULL),
	(12, 2, 'dead', 1, '2027-01-04 15:59:09.204549+00', '\x6665656464000001000000000000000c6e9c05c8f70fc975000000020000000a172f804e6a15dc6fcdee924c5813cb2b010000000c0a0c00075030303031300231010000000c0b0d00075030303031310231010000000c0c0e00075030303031320231010000000c0d0f00075030303031330231010000000c0e1000075030303031340231010000000c0f1100075030303031350231010000000c101200075030303031360231010000000c111300075030303031370231010000000c121400075030303031380231010000000c131500075030303031390231', 'table public.dead does not exist; create it, or correct the name or its schema'),
	(12, 3, 'dead', 1, '2027-01-04 15:59:09.218447+00', '\x6665656464000001000000000000000c6e9c05c8f70fc975000000030000000affb935807f7dcd18d25127e1c242b933010000000c141600075030303032300231010000000c151700075030303032310231010000000c161800075030303032320231010000000c171900075030303032330231010000000c181a00075030303032340231010000000c191b00075030303032350231010000000c1a1c00075030303032360231010000000c1b1d00075030303032370231010000000c1c1e00075030303032380231010000000c1d1f00075030303032390231', 'table public.dead does not exist; create it, or correct the name or its schema'),
	(16, 1073741825, 'parked', 0, '2027-01-04 15:59:09.819471+00', NULL, NULL),
	(23, 1073741825, 'applied', 1, '2027-01-04 15:59:12.592726+00', NULL, NULL),
	(23, 1073741826, 'parked', 0, '2027-01-04 15:59:12.617712+00', NULL, NULL);
INSERT INTO feedd.deferred VALUES
	(11, 0, false, '\x0000000700020002410262');
INSERT INTO feedd.keys VALUES
	(5, 'missing', 0, '{{P00030}}'),
	(7, 'present', 0, '{{P00000,P00001,P00002,P00003,P00004,P00005,P00006,P00007,P00008,P00009,P00010,P00011,P00012,P00013,P00014,P00015,P00016,P00017,P00018}}'),
	(14, 'missing', 0, '{{P00004,P00005,P00006,P00007,P00008,P00009}}'),
	(16, 'missing', 0, '{{P00004,P00005,P00006,P00007,P00008,P00009}}'),
	(18, 'missing', 0, '{{P00004,P00005,P00006,P00007,P00008,P00009}}'),
	(21, 'missing', 0, '{{P00019}}'),
	(23, 'missing', 0, '{{1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99,100,101,102,103,104,105,106,107,108,109,110,111,112,113,114,115,116,117,118,119,120,121,122,123,124,125,126,127,128,129,130,131,132,133,134,135,136,137,138,139,140,141,142,143,144,145,146,147,148,149,150,151,152,153,154,155,156,157,158,159,160,161,162,163,164,165,166,167,168,169,170,171,172,173,174,175,176,177,178,179,180,181,182,183,184,185,186,187,188,189,190,191,192,193,194,195,196,197,198,199,200,201,202,203,204,205,206,207,208,209,210,211,212,213,214,215,216,217,218,219,220,221,222,223,224,225,226,227,228,229,230,231,232,233,234,235,236,237,238,239,240,241,242,243,244,245,246,247,248,249,250,251,252,253,254,255,256,257,258,259,260,261,262,263,264,265,266,267,268,269,270,271,272,273,274,275,276,277,278,279,280,281,282,283,284,285,286,287,288,289,290,291,292,293,294,295,296,297,298,299,300,301,302,303,304,305,306,307,308,309,310,311,312,313,314,315,316,317,318,319,320,321,322,323,324,325,326,327,328,329,330,331,332,333,334,335,336,337,338,339,340,341,342,343,344,345,346,347,348,349,350,351,352,353,354,355,356,357,358,359,360,361,362,363,364,365,366,367,368,369,370,371,372,373,374,375,376,377,378,379,380,381,382,383,384,385,386,387,388,389,390,391,392,393,394,395,396,397,398,399,400,401,402,403,404,405,406,407,408,409,410,411,412,413,414,415,416,417,418,419,420,421,422,423,424,425,426,427,428,429,430,431,432,433,434,435,436,437,438,439,440,441,442,443,444,445,446,447,448,449,450,451,452,453,454,455,456,457,458,459,460,461,462,463,464,465,466,467,468,469,470,471,472,473,474,475,476,477,478,479,480,481,482,483,484,485,486,487,488,489,490,491,492,493,494,495,496,497,498,499,500,501,502,503,504,505,506,507,508,509,510,511,512,513,514,515,516,517,518,519,520,521,522,523,524,525,526,527,528,529,530,531,532,533,534,535,536,537,538,539,540,541,542,543,544,545,546,547,548,549,550,551,552,553,554,555,556,557,558,559,560,561,562,563,564,565,566,567,568,569,570,571,572,573,574,575,576,577,578,579,580,581,582,583,584,585,586,587,588,589,590,591,592,593,594,595,596,597,598,599,600,601,602,603,604,605,606,607,608,609,610,611,612,613,614,615,616,617,618,619,620,621,622,623,624,625,626,627,628,629,630,631,632,633,634,635,636,637,638,639,640,641,642,643,644,645,646,647,648,649,650,651,652,653,654,655,656,657,658,659,660,661,662,663,664,665,666,667,668,669,670,671,672,673,674,675,676,677,678,679,680,681,682,683,684,685,686,687,688,689,690,691,692,693,694,695,696,697,698,699,700,701,702,703,704,705,706,707,708,709,710,711,712,713,714,715,716,717,718,719,720,721,722,723,724,725,726,727,728,729,730,731,732,733,734,735,736,737,738,739,740,741,742,743,744,745,746,747,748,749,750,751,752,753,754,755,756,757,758,759,760,761,762,763,764,765,766,767,768,769,770,771,772,773,774,775,776,777,778,779,780,781,782,783,784,785,786,787,788,789,790,791,792,793,794,795,796,797,798,799,800,801,802,803,804,805,806,807,808,809,810,811,812,813,814,815,816,817,818,819,820,821,822,823,824,825,826,827,828,829,830,831,832,833,834,835,836,837,838,839,840,841,842,843,844,845,846,847,848,849,850,851,852,853,854,855,856,857,858,859,860,861,862,863,864,865,866,867,868,869,870,871,872,873,874,875,876,877,878,879,880,881,882,883,884,885,886,887,888,889,890,891,892,893,894,895,896,897,898,899,900,901,902,903,904,905,906,907,908,909,910,911,912,913,914,915,916,917,918,919,920,921,922,923,924,925,926,927,928,929,930,931,932,933,934,935,936,937,938,939,940,941,942,943,944,945,946,947,948,949,950,951,952,953,954,955,956,957,958,959,960,961,962,963,964,965,966,967,968,969,970,971,972,973,974,975,976,977,978,979,980,981,982,983,984,985,986,987,988,989,990,991,992,993,994,995,996,997,998,999,1000,1001,1002,1003,1004,1005,1006,1007,1008,1009,1010,1011,1012,1013,1014,1015,1016,1017,1018,1019,1020,1021,1022,1023,1024,1025,1026,1027,1028,1029,1030,1031,1032,1033,1034,1035,1036,1037,1038,1039,1040,1041,1042,1043,1044,1045,1046,1047,1048,1049,1050,1051,1052,1053,1054,1055,1056,1057,1058,1059,1060,1061,1062,1063,1064,1065,1066,1067,1068,1069,1070,1071,1072,1073,1074,1075,1076,1077,1078,1079,1080,1081,1082,1083,1084,1085,1086,1087,1088,1089,1090,1091,1092,1093,1094,1095,1096,1097,1098,1099,1100,1101,1102,1103,1104,1105,1106,1107,1108,1109,1110,1111,1112,1113,1114,1115,1116,1117,1118,1119,1120,1121,1122,1123,1124,1125,1126,1127,1128,1129,1130,1131,1132,1133,1134,1135,1136,1137,1138,1139,1140,1141,1142,1143,1144,1145,1146,1147,1148,1149,1150,1151,1152,1153,1154,1155,1156,1157,1158,1159,1160,1161,1162,1163,1164,1165,1166,1167,1168,1169,1170,1171,1172,1173,1174,1175,1176,1177,1178,1179,1180,1181,1182,1183,1184,1185,1186,1187,1188,1189,1190,1191,1192,1193,1194,1195,1196,1197,1198,1199,1200,1201,1202,1203,1204,1205,1206,1207,1208,1209,1210,1211,1212,1213,1214,1215,1216,1217,1218,1219,1220,1221,1222,1223,1224,1225,1226,1227,1228,1229,1230,1231,1232,1233,1234,1235,1236,1237,1238,1239,1240,1241,1242,1243,1244,1245,1246,1247,1248,1249,1250,1251,1252,1253,1254,1255,1256,1257,1258,1259,1260,1261,1262,1263,1264,1265,1266,1267,1268,1269,1270,1271,1272,1273,1274,1275,1276,1277,1278,1279,1280,1281,1282,1283,1284,1285,1286,1287,1288,1289,1290,1291,1292,1293,1294,1295,1296,1297,1298,1299,1300,1301,1302,1303,1304,1305,1306,1307,1308,1309,1310,1311,1312,1313,1314,1315,1316,1317,1318,1319,1320,1321,1322,1323,1324,1325,1326,1327,1328,1329,1330,1331,1332,1333,1334,1335,1336,1337,1338,1339,1340,1341,1342,1343,1344,1345,1346,1347,1348,1349,1350,1351,1352,1353,1354,1355,1356,1357,1358,1359,1360,1361,1362,1363,1364,1365,1366,1367,1368,1369,1370,1371,1372,1373,1374,1375,1376,1377,1378,1379,1380,1381,1382,1383,1384,1385,1386,1387,1388,1389,1390,1391,1392,1393,1394,1395,1396,1397,1398,1399,1400,1401,1402,1403,1404,1405,1406,1407,1408,1409,1410,1411,1412,1413,1414,1415,1416,1417,1418,1419,1420,1421,1422,1423,1424,1425,1426,1427,1428,1429,1430,1431,1432,1433,1434,1435,1436,1437,1438,1439,1440,1441,1442,1443,1444,1445,1446,1447,1448,1449,1450,1451,1452,1453,1454,1455,1456,1457,1458,1459,1460,1461,1462,1463,1464,1465,1466,1467,1468,1469,1470,1471,1472,1473,1474,1475,1476,1477,1478,1479,1480,1481,1482,1483,1484,1485,1486,1487,1488,1489,1490,1491,1492,1493,1494,1495,1496,1497,1498,1499,1500,1501,1502,1503,1504,1505,1506,1507,1508,1509,1510,1511,1512,1513,1514,1515,1516,1517,1518,1519,1520,1521,1522,1523,1524,1525,1526,1527,1528,1529,1530,1531,1532,1533,1534,1535,1536,1537,1538,1539,1540,1541,1542,1543,1544,1545,1546,1547,1548,1549,1550,1551,1552,1553,1554,1555,1556,1557,1558,1559,1560,1561,1562,1563,1564,1565,1566,1567,1568,1569,1570,1571,1572,1573,1574,1575,1576,1577,1578,1579,1580,1581,1582,1583,1584,1585,1586,1587,1588,1589,1590,1591,1592,1593,1594,1595,1596,1597,1598,1599,1600,1601,1602,1603,1604,1605,1606,1607,1608,1609,1610,1611,1612,1613,1614,1615,1616,1617,1618,1619,1620,1621,1622,1623,1624,1625,1626,1627,1628,1629,1630,1631,1632,1633,1634,1635,1636,1637,1638,1639,1640,1641,1642,1643,1644,1645,1646,1647,1648,1649,1650,1651,1652,1653,1654,1655,1656,1657,1658,1659,1660,1661,1662,1663,1664,1665,1666,1667,1668,1669,1670,1671,1672,1673,1674,1675,1676,1677,1678,1679,1680,1681,1682,1683,1684,1685,1686,1687,1688,1689,1690,1691,1692,1693,1694,1695,1696,1697,1698,1699,1700,1701,1702,1703,1704,1705,1706,1707,1708,1709,1710,1711,1712,1713,1714,1715,1716,1717,1718,1719,1720,1721,1722,1723,1724,1725,1726,1727,1728,1729,1730,1731,1732,1733,1734,1735,1736,1737,1738,1739,1740,1741,1742,1743,1744,1745,1746,1747,1748,1749,1750,1751,1752,1753,1754,1755,1756,1757,1758,1759,1760,1761,1762,1763,1764,1765,1766,1767,1768,1769,1770,1771,1772,1773,1774,1775,1776,1777,1778,1779,1780,1781,1782,1783,1784,1785,1786,1787,1788,1789,1790,1791,1792,1793,1794,1795,1796,1797,1798,1799,1800,1801,1802,1803,1804,1805,1806,1807,1808,1809,1810,1811,1812,1813,1814,1815,1816,1817,1818,1819,1820,1821,1822,1823,1824,1825,1826,1827,1828,1829,1830,1831,1832,1833,1834,1835,1836,1837,1838,1839,1840,1841,1842,1843,1844,1845,1846,1847,1848,1849,1850,1851,1852,1853,1854,1855,1856,1857,1858,1859,1860,1861,1862,1863,1864,1865,1866,1867,1868,1869,1870,1871,1872,1873,1874,1875,1876,1877,1878,1879,1880,1881,1882,1883,1884,1885,1886,1887,1888,1889,1890,1891,1892,1893,1894,1895,1896,1897,1898,1899,1900,1901,1902,1903,1904,1905,1906,1907,1908,1909,1910,1911,1912,1913,1914,1915,1916,1917,1918,1919,1920,1921,1922,1923,1924,1925,1926,1927,1928,1929,1930,1931,1932,1933,1934,1935,1936,1937,1938,1939,1940,1941,1942,1943,1944,1945,1946,1947,1948,1949,1950,1951,1952,1953,1954,1955,1956,1957,1958,1959,1960,1961,1962,1963,1964,1965,1966,1967,1968,1969,1970,1971,1972,1973,1974,1975,1976,1977,1978,1979,1980,1981,1982,1983,1984,1985,1986,1987,1988,1989,1990,1991,1992,1993,1994,1995,1996,1997,1998,1999,2000}}'),
	(23, 'missing', 1, '{{2001,2002,2003,2004,2005,2006,2007,2008,2009}}'),
	(26, 'missing', 0, '{{P00009}}');
INSERT INTO feedd.notice OVERRIDING SYSTEM VALUE VALUES
	(1, 31, 1, '2027-01-04 15:59:12.376638+00');
INSERT INTO feedd.reject VALUES
	(24, 2, 4, 'price', 'is not a number', '"zwölf" is not a number', false, '\x0000000d020400033d43077a77c3b66c66'),
	(24, 1, 3, 'price', 'is refused: it violates check constraint "rejected_price_check"', '"-2,50" is refused: it violates check constraint "rejected_price_check"', false, '\x0000000b0103000242062d322c3530'),
	(27, 46976204801, 2, 'price', 'is refused: it violates check constraint "queued_price_check"', '"-1" is refused: it violates check constraint "queued_price_check"', false, '\x000000080102000242032d31');
INSERT INTO feedd.run OVERRIDING SYSTEM VALUE VALUES
	(6, 1176541786647275739, -3889416255056395229, 'parked', '', '{}', '{}', true, false, 'import.parked', '/srv/feeds/parked.csv', 'public.parked', 'queued', NULL, 1, 'table = "public.parked";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 20, 2, 20, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.379544+00', '2027-01-04 15:59:08.402019+00', NULL),
	(8, -6193508813565311470, 3756721640494425527, 'brand', '', '{}', '{}', false, false, 'import.brand', '/srv/feeds/brand.csv', 'public.brand', 'queued', NULL, 1, 'table = "public.brand";
key = ["name"];
columns = {
  c1 = { from = "name"; column = "name"; };
};
max_missing = "10%";
', '{name}', '{}', '{}', NULL, 2, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.677257+00', '2027-01-04 15:59:08.699992+00', NULL),
	(4, -669716375713167230, 7433942983131572384, 'queued', '', '{}', '{}', true, false, NULL, '/srv/feeds/queued.csv', 'public.queued', 'completed', NULL, 1, 'table = "public.queued";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 31, NULL, 31, 31, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.183221+00', '2027-01-04 15:59:08.202884+00', '2027-01-04 15:59:08.203409+00'),
	(3, 9222955471445825145, 6361705027631661756, 'pruned', '', '{}', '{}', false, false, NULL, '/srv/feeds/pruned.csv', 'public.pruned', 'completed', NULL, 1, 'table = "public.pruned";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 5, NULL, 5, 0, 5, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.115541+00', '2027-01-04 15:59:08.125898+00', '2027-01-04 15:59:08.126256+00'),
	(11, -9066296786450902945, -5743224874687277817, 'swapped', '', '{}', '{}', false, false, 'import.swapped', '/srv/feeds/swapped.csv', 'public.swapped', 'running', NULL, 1, 'table = "public.swapped";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "slug"; column = "slug"; };
};
max_missing = "10%";
', '{sku,slug}', '{}', '{slug}', NULL, 2, 2, 2, 0, 1, 0, 0, 0, 0, 0, 1, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.847619+00', '2027-01-04 15:59:08.930157+00', NULL),
	(7, -7368070703736921730, -8552954976604306383, 'parked', '', '{}', '{}', true, false, 'import.parked', '/srv/feeds/parked.csv', 'public.parked', 'queued', NULL, 1, 'table = "public.parked";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 19, 2, 19, 0, 0, 0, 0, 0, 0, 0, 0, 0, 'unlisted', false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.445468+00', '2027-01-04 15:59:08.512755+00', NULL),
	(5, 6848531133506650639, 4646237314130825161, 'queued', '', '{}', '{}', true, false, 'import.queued', '/srv/feeds/queued.csv', 'public.queued', 'running', NULL, 1, 'table = "public.queued";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 30, 3, 30, 0, 10, 0, 0, 0, 0, 0, 0, 0, 'listed', false, false, 31, 1, 0, 1, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.248734+00', '2027-01-04 15:59:08.322162+00', NULL),
	(9, -6358583688752057298, 3756721640494425527, 'branded', '', '{brand}', '{8}', false, false, 'import.branded', '/srv/feeds/branded.csv', 'public.branded', 'queued', NULL, 1, 'table = "public.branded";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "brand"; column = "brand_id"; lookup = { table = "public.brand"; by = "name"; take = "id"; }; };
};
max_missing = "10%";
', '{sku,brand}', '{}', '{brand_id}', NULL, 2, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.70029+00', '2027-01-04 15:59:08.728151+00', NULL),
	(10, 6597239875386078049, 6760512806957351025, 'swapped', '', '{}', '{}', false, false, NULL, '/srv/feeds/swapped.csv', 'public.swapped', 'completed', NULL, 1, 'table = "public.swapped";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "slug"; column = "slug"; };
};
max_missing = "10%";
', '{sku,slug}', '{}', '{slug}', NULL, 2, NULL, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:08.785182+00', '2027-01-04 15:59:08.8081+00', '2027-01-04 15:59:08.808569+00'),
	(12, 7970251801235540341, 2048172256595021616, 'dead', '', '{}', '{}', false, false, 'import.dead', '/srv/feeds/dead.csv', 'public.dead', 'failed', '2 chunks could not be applied: table public.dead does not exist; create it, or correct the name or its schema', 1, 'table = "public.dead";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 30, 3, 30, 10, 0, 0, 0, 0, 0, 0, 0, 20, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.075236+00', '2027-01-04 15:59:09.226214+00', '2027-01-04 15:59:09.226794+00'),
	(13, -1369347699954585864, 6260710740859546357, 'held', '', '{}', '{}', true, false, NULL, '/srv/feeds/held.csv', 'public.held', 'completed', NULL, 1, 'table = "public.held";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 10, NULL, 10, 10, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.274978+00', '2027-01-04 15:59:09.28889+00', '2027-01-04 15:59:09.289344+00'),
	(15, -1323647769870794810, -1145877676375770396, 'approved', '', '{}', '{}', true, false, NULL, '/srv/feeds/approved.csv', 'public.approved', 'completed', NULL, 1, 'table = "public.approved";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 10, NULL, 10, 10, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.549136+00', '2027-01-04 15:59:09.562586+00', '2027-01-04 15:59:09.563012+00'),
	(16, 5722796967445834027, -790226345719187367, 'approved', '', '{}', '{}', true, false, 'import.approved', '/srv/feeds/approved.csv', 'public.approved', 'running', NULL, 1, 'table = "public.approved";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 0, 0, 4, 0, 0, 4, 0, 0, 0, 0, 0, 0, 'listed', true, false, 10, 6, 0, 1, 1, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.613979+00', '2027-01-04 15:59:09.819471+00', NULL),
	(17, 668408910061509449, -1213672024678288469, 'marked', '', '{}', '{}', false, false, NULL, '/srv/feeds/marked.csv', 'public.marked', 'completed', NULL, 1, 'table = "public.marked";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
  c3 = { column = "active"; value = "true"; optional = true; };
};
missing = { column = "active"; value = "false"; restore = "true"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price,active}', NULL, 10, NULL, 10, 10, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.862544+00', '2027-01-04 15:59:09.875547+00', '2027-01-04 15:59:09.875996+00'),
	(14, -5561079390530277574, 5757374485693597118, 'held', '', '{}', '{}', true, false, 'import.held', '/srv/feeds/held.csv', 'public.held', 'held', NULL, 1, 'table = "public.held";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 0, 0, 4, 0, 0, 4, 0, 0, 0, 0, 0, 0, 'listed', true, false, 10, 6, 0, 1, 1, '6 of 10 rows are not in the feed, more than max_missing allows (1)', '{"sku = P00004","sku = P00005","sku = P00006","sku = P00007","sku = P00008","sku = P00009"}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.336647+00', '2027-01-04 15:59:09.408247+00', '2027-01-04 15:59:09.408851+00'),
	(20, 2113073903307468060, 1787873544235378297, 'cascading', '', '{}', '{}', true, false, NULL, '/srv/feeds/cascading.csv', 'public.cascading', 'completed', NULL, 1, 'table = "public.cascading";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 0, NULL, 20, 0, 0, 20, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.054568+00', '2027-01-04 15:59:10.058283+00', '2027-01-04 15:59:10.059241+00'),
	(19, 6958666553244768129, 6235846238956084233, 'cascading', '', '{}', '{}', true, false, NULL, '/srv/feeds/cascading.csv', 'public.cascading', 'completed', NULL, 1, 'table = "public.cascading";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 20, NULL, 20, 20, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.989813+00', '2027-01-04 15:59:10.0023+00', '2027-01-04 15:59:10.002658+00'),
	(18, -7317867410246752693, -5696071940728106983, 'marked', '', '{}', '{}', false, false, NULL, '/srv/feeds/marked.csv', 'public.marked', 'held', NULL, 1, 'table = "public.marked";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
  c3 = { column = "active"; value = "true"; optional = true; };
};
missing = { column = "active"; value = "false"; restore = "true"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price,active}', NULL, 0, NULL, 4, 0, 0, 4, 0, 0, 0, 0, 0, 0, 'listed', true, false, 10, 6, 0, 1, 1, '6 of 10 rows are not in the feed, more than max_missing allows (1)', '{"sku = P00004","sku = P00005","sku = P00006","sku = P00007","sku = P00008","sku = P00009"}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:09.925635+00', '2027-01-04 15:59:09.939611+00', '2027-01-04 15:59:09.939923+00'),
	(21, -8607012838917149979, -1572408115242087078, 'cascading', '', '{}', '{}', true, false, 'import.cascading', '/srv/feeds/cascading.csv', 'public.cascading', 'held', NULL, 1, 'table = "public.cascading";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 0, 0, 19, 0, 0, 19, 0, 0, 0, 0, 0, 0, 'listed', true, false, 20, 1, 0, 1, 1, 'deleting 1 rows would cascade to 9 rows of table review, more than max_missing allows', '{"sku = P00019"}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.119534+00', '2027-01-04 15:59:10.190513+00', '2027-01-04 15:59:10.190912+00'),
	(22, 2434611817310286634, 7200637827751466145, 'half_removed', '', '{}', '{}', true, false, NULL, '/srv/feeds/half_removed.csv', 'public.half_removed', 'completed', NULL, 1, 'table = "public.half_removed";
key = ["id"];
columns = {
  c1 = { from = "id"; column = "id"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{id}', '{}', '{}', NULL, 2010, NULL, 2010, 2010, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.284921+00', '2027-01-04 15:59:10.30098+00', '2027-01-04 15:59:10.301377+00'),
	(26, 5809415366795144281, 2160746152609656145, 'logged', '', '{}', '{}', true, false, 'import.logged', '/srv/feeds/logged.csv', 'public.logged', 'queued', NULL, 1, 'table = "public.logged";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
history = { table = "public.log"; columns = ["price"]; };
', '{sku,price}', '{}', '{price}', NULL, 1, 1, 9, 0, 0, 8, 0, 0, 0, 0, 0, 0, 'listed', false, false, 10, 1, 0, 1, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.922565+00', '2027-01-04 15:59:10.951409+00', NULL),
	(23, -8993953098456231727, 4658392968847130855, 'half_removed', '', '{}', '{}', true, false, 'import.half_removed', '/srv/feeds/half_removed.csv', 'public.half_removed', 'running', NULL, 1, 'table = "public.half_removed";
key = ["id"];
columns = {
  c1 = { from = "id"; column = "id"; };
};
missing = { action = "delete"; };
max_missing = "10%";
', '{id}', '{}', '{}', NULL, 0, 0, 1, 0, 0, 1, 0, 0, 0, 2000, 0, 0, 'listed', true, false, 2010, 2009, 0, 2, 2, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.350557+00', '2027-01-04 15:59:10.619154+00', NULL),
	(24, 4198561085140840344, -3732473027048157006, 'rejected', '', '{}', '{}', false, false, NULL, '/srv/feeds/rejected.csv', 'public.rejected', 'completed', NULL, 1, 'table = "public.rejected";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; decimal = ","; };
};
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 2, NULL, 3, 1, 0, 0, 0, 0, 2, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.758801+00', '2027-01-04 15:59:10.770873+00', '2027-01-04 15:59:10.771178+00'),
	(27, -6026690488417550524, 0, 'streamed', '', '{}', '{}', false, false, 'import.streamed', 'JSON messages', 'public.streamed', 'completed', NULL, 1, 'table = "public.streamed";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; decimal = "."; };
  c2 = { from = "price"; column = "price"; decimal = "."; };
};
max_missing = "10%";
', '{sku,price}', '{}', NULL, NULL, 0, 0, 2, 1, 0, 0, 0, 0, 1, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:11.055193+00', '2027-01-04 15:59:11.055193+00', '2027-01-04 15:59:11.0594+00'),
	(25, 8722983155844703004, 4834158826691470857, 'logged', '', '{}', '{}', true, false, NULL, '/srv/feeds/logged.csv', 'public.logged', 'completed', NULL, 1, 'table = "public.logged";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
missing = { action = "delete"; };
max_missing = "10%";
history = { table = "public.log"; columns = ["price"]; };
', '{sku,price}', '{}', '{price}', NULL, 10, NULL, 10, 10, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:10.859111+00', '2027-01-04 15:59:10.88045+00', '2027-01-04 15:59:10.880761+00'),
	(28, 3786889433014685978, -6903076602248367327, 'uploaded', '', '{}', '{}', false, false, NULL, 'upload', NULL, 'completed', NULL, 1, NULL, NULL, '{}', NULL, NULL, 0, NULL, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, '{"run":28,"resource":"uploaded","instance":null,"status":"completed","error":null,"read":2,"inserted":2,"updated":0,"unchanged":0,"superseded":0,"skipped":0,"rejected":0,"removed":0,"processed":2,"total":2,"percent":100,"phase":"rows","seconds":0.004,"batch":null,"sent":0,"waiting_for":null,"dead_chunks":0,"dead_reason":null,"source":"upload","table":null,"started_at":null,"finished_at":null,"unmatched_fields":[],"missing":0,"protected":0,"hold":null,"missing_sample":[],"reject_groups":[],"dry_run":true,"samples":[{"line":2,"change":"insert","key":{"sku":"P00000"},"new":{"price":"1"}},{"line":3,"change":"insert","key":{"sku":"P00001"},"new":{"price":"1"}}]}', false, '2027-01-04 15:59:11.112912+00', '2027-01-04 15:59:11.112912+00', '2027-01-04 15:59:11.222976+00'),
	(29, 4278612307630665492, 2345616211421872599, 'uploaded', '', '{}', '{}', false, false, NULL, 'upload', 'public.uploaded', 'queued', NULL, 1, 'table = "public.uploaded";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 3, NULL, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:11.266129+00', '2027-01-04 15:59:11.287184+00', NULL),
	(30, -2024718299158072107, -6404234849558626809, 'uploaded', '', '{}', '{}', false, false, NULL, 'upload prices.csv', 'public.uploaded', 'reading', NULL, 1, NULL, NULL, '{}', NULL, NULL, 0, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, false, '2027-01-04 15:59:11.317774+00', '2027-01-04 15:59:11.317774+00', NULL),
	(31, 2981361992498628887, -4767857284378699121, 'noticed', '', '{}', '{}', false, false, NULL, '/srv/feeds/noticed.csv', 'public.noticed', 'completed', NULL, 1, 'table = "public.noticed";
key = ["sku"];
columns = {
  c1 = { from = "sku"; column = "sku"; };
  c2 = { from = "price"; column = "price"; };
};
max_missing = "10%";
', '{sku,price}', '{}', '{price}', NULL, 1, NULL, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, NULL, false, false, 0, 0, 0, 0, 0, NULL, '{}', '{}', NULL, NULL, NULL, NULL, true, '2027-01-04 15:59:11.353468+00', '2027-01-04 15:59:11.364698+00', '2027-01-04 15:59:11.36502+00');
INSERT INTO feedd.total VALUES
	('pruned', 'last_success', '', 1799078348.059415),
	('pruned', 'rows', 'inserted', 5),
	('pruned', 'rows', 'rejected', 0),
	('pruned', 'rows', 'removed', 0),
	('pruned', 'rows', 'skipped', 0),
	('pruned', 'rows', 'superseded', 0),
	('pruned', 'rows', 'unchanged', 0),
	('pruned', 'rows', 'updated', 5),
	('pruned', 'run_seconds', 'completed', 0.019613),
	('pruned', 'runs', 'completed', 2);
INSERT INTO feedd.version VALUES
	(1);
INSERT INTO public.approved VALUES
	('P00000', 1),
	('P00001', 1),
	('P00002', 1),
	('P00003', 1),
	('P00004', 1),
	('P00005', 1),
	('P00006', 1),
	('P00007', 1),
	('P00008', 1),
	('P00009', 1);
INSERT INTO public.cascading VALUES
	('P00000', 1),
	('P00001', 1),
	('P00002', 1),
	('P00003', 1),
	('P00004', 1),
	('P00005', 1),
	('P00006', 1),
	('P00007', 1),
	('P00008', 1),
	('P00009', 1),
	('P00010', 1),
	('P00011', 1),
	('P00012', 1),
	('P00013', 1),
	('P00014', 1),
	('P00015', 1),
	('P00016', 1),
	('P00017', 1),
	('P00018', 1),
	('P00019', 1);
INSERT INTO public.dead VALUES
	('P00000', 1),
	('P00001', 1),
	('P00002', 1),
	('P00003', 1),
	('P00004', 1),
	('P00005', 1),
	('P00006', 1),
	('P00007', 1),
	('P00008', 1),
	('P00009', 1);
INSERT INTO public.half_removed VALUES
	(0),
	(2001),
	(2002),
	(2003),
	(2004),
	(2005),
	(2006),
	(2007),
	(2008),
	(2009);
INSERT INTO public.held VALUES
	('P00000', 1),
	('P00001', 1),
	('P00002', 1),
	('P00003', 1),
	('P00004', 1),
	('P00005', 1),
	('P00006', 1),
	('P00007', 1),
	('P00008', 1),
	('P00009', 1);
INSERT INTO public.log VALUES
	('P00000', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00001', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00002', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00003', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00004', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00005', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00006', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00007', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00008', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1),
	('P00009', 25, '2027-01-04 15:59:10.874766+00', 'insert', NULL, 1);
INSERT INTO public.logged VALUES
	('P00000', 1),
	('P00001', 1),
	('P00002', 1),
	('P00003', 1),
	('P00004', 1),
	('P00005', 1),
	('P00006', 1),
	('P00007', 1),
	('P00008', 1),
	('P00009', 1);
INSERT INTO public.marked VALUES
	('P00000', 1, true),
	('P00001', 1, true),
	('P00002', 1, true),
	('P00003', 1, true),
	('P00004', 1, true),
	('P00005', 1, true),
	('P00006', 1, true),
	('P00007', 1, true),
	('P00008', 1, true),
	('P00009', 1, true);
INSERT INTO public.noticed VALUES
	('P00000', 1);
INSERT INTO public.pruned VALUES
	('P00000', 3),
	('P00001', 3),
	('P00002', 3),
	('P00003', 3),
	('P00004', 3);
INSERT INTO public.queued VALUES
	('P00020', 1),
	('P00021', 1),
	('P00022', 1),
	('P00023', 1),
	('P00024', 1),
	('P00025', 1),
	('P00026', 1),
	('P00027', 1),
	('P00028', 1),
	('P00029', 1),
	('P00030', 1),
	('P00010', 1),
	('P00011', 1),
	('P00012', 1),
	('P00013', 1),
	('P00014', 1),
	('P00015', 1),
	('P00016', 1),
	('P00017', 1),
	('P00018', 1),
	('P00019', 1),
	('P00000', 2),
	('P00001', 2),
	('P00002', 2),
	('P00003', 2),
	('P00004', 2),
	('P00005', 2),
	('P00006', 2),
	('P00007', 2),
	('P00008', 2),
	('P00009', 2);
INSERT INTO public.rejected VALUES
	('A', 1.50);
INSERT INTO public.review VALUES
	(1, 'P00019'),
	(2, 'P00019'),
	(3, 'P00019'),
	(4, 'P00019'),
	(5, 'P00019'),
	(6, 'P00019'),
	(7, 'P00019'),
	(8, 'P00019'),
	(9, 'P00019'),
	(10, 'P00000');
INSERT INTO public.streamed VALUES
	('A', 1);
INSERT INTO public.swapped VALUES
	('A', 'a'),
	('B', 'c');
SELECT pg_catalog.setval('feedd.notice_id_seq', 1, true);
SELECT pg_catalog.setval('feedd.run_id_seq', 31, true);
SELECT pg_catalog.setval('public.brand_id_seq', 1, false);
SELECT pg_catalog.setval('public.review_id_seq', 10, true);
ALTER TABLE ONLY feedd.batch
    ADD CONSTRAINT batch_pkey PRIMARY KEY (token);
ALTER TABLE ONLY feedd.chunk
    ADD CONSTRAINT chunk_pkey PRIMARY KEY (run, number);
ALTER TABLE ONLY feedd.deferred
    ADD CONSTRAINT deferred_pkey PRIMARY KEY (run, ordinal);
ALTER TABLE ONLY feedd.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (run, kind, number);
ALTER TABLE ONLY feedd.notice
    ADD CONSTRAINT notice_pkey PRIMARY KEY (id);
ALTER TABLE ONLY feedd.reject
    ADD CONSTRAINT reject_pkey PRIMARY KEY (run, ordinal);
ALTER TABLE ONLY feedd.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (id);
ALTER TABLE ONLY feedd.run
    ADD CONSTRAINT run_token_key UNIQUE (token);
ALTER TABLE ONLY feedd.total
    ADD CONSTRAINT total_pkey PRIMARY KEY (resource, metric, label);
ALTER TABLE ONLY feedd.version
    ADD CONSTRAINT version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.approved
    ADD CONSTRAINT approved_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.brand
    ADD CONSTRAINT brand_name_key UNIQUE (name);
ALTER TABLE ONLY public.brand
    ADD CONSTRAINT brand_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.branded
    ADD CONSTRAINT branded_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.cascading
    ADD CONSTRAINT cascading_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.dead
    ADD CONSTRAINT dead_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.half_removed
    ADD CONSTRAINT half_removed_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.held
    ADD CONSTRAINT held_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.logged
    ADD CONSTRAINT logged_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.marked
    ADD CONSTRAINT marked_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.noticed
    ADD CONSTRAINT noticed_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.parked
    ADD CONSTRAINT parked_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.pruned
    ADD CONSTRAINT pruned_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.queued
    ADD CONSTRAINT queued_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.rejected
    ADD CONSTRAINT rejected_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.review
    ADD CONSTRAINT review_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.streamed
    ADD CONSTRAINT streamed_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.swapped
    ADD CONSTRAINT swapped_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.swapped
    ADD CONSTRAINT swapped_slug_key UNIQUE (slug);
ALTER TABLE ONLY public.uploaded
    ADD CONSTRAINT uploaded_pkey PRIMARY KEY (sku);
CREATE INDEX chunk_parked ON feedd.chunk USING btree (run, number) WHERE (state = 'parked'::text);
CREATE INDEX run_by_batch ON feedd.run USING btree (batch);
CREATE INDEX run_by_request ON feedd.run USING btree (request) WHERE (request IS NOT NULL);
CREATE INDEX run_by_resource ON feedd.run USING btree (resource, instance, id);
CREATE INDEX run_open ON feedd.run USING btree (id) WHERE (finished_at IS NULL);
CREATE INDEX run_open_by_instance ON feedd.run USING btree (instance) WHERE (finished_at IS NULL);
ALTER TABLE ONLY public.branded
    ADD CONSTRAINT branded_brand_id_fkey FOREIGN KEY (brand_id) REFERENCES public.brand(id);
ALTER TABLE ONLY public.review
    ADD CONSTRAINT review_sku_fkey FOREIGN KEY (sku) REFERENCES public.cascading(sku) ON DELETE CASCADE;
