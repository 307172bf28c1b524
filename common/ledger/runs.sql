-- A run's life. What is called often is in PL/pgSQL, which keeps its plans.
-- Whatever changes a run locks its row first and the rows of its chunks second.

CREATE OR REPLACE FUNCTION feedd.lock_key(name text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended('feedd ' || name, 0)
$$;

-- What has been acknowledged must survive a crash of the server.
CREATE OR REPLACE FUNCTION feedd.commit_durably() RETURNS void LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
$$;

-- A plugin's run has "writer NAME" as its target.
CREATE OR REPLACE FUNCTION feedd.table_of(target text) RETURNS oid LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN target NOT LIKE 'writer %' THEN to_regclass(target)::oid END
$$;

-- Whether two runs may concern the same rows.
CREATE OR REPLACE FUNCTION feedd.overlap(one_instance text, other text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT one_instance = other OR '' IN (one_instance, other)
$$;

-- The names under which a table's rows can be written: its own, and those of its partitions and their parents.
CREATE OR REPLACE FUNCTION feedd.relatives(target text) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    own oid := feedd.table_of(target);
BEGIN
    RETURN ARRAY(SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                 WHERE c.oid = ANY (ARRAY(SELECT own UNION ALL SELECT pg_partition_ancestors(own)
                                          UNION ALL SELECT relid FROM pg_partition_tree(own))));
END $$;

-- Whether two owners give nothing two different values.
CREATE OR REPLACE FUNCTION feedd.agree(one jsonb, other jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT one || other = other || one
$$;

-- Whether a run may write the same rows of a table as a later one with this instance and owner. Different instances
-- and owners keep runs apart. But a stranger, which the later one's configuration does not name, may be the same feed
-- before it was renamed and edited, so only the constants in its key count.
CREATE OR REPLACE FUNCTION feedd.shares_rows(r feedd.run, instance text, owner jsonb, strangers bigint[])
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN r.id = ANY (strangers) THEN feedd.agree(r.owner - ' scope' - coalesce(r.rewrites, '{}'), owner)
                ELSE feedd.overlap(r.instance, instance) AND feedd.agree(r.owner, owner) END
$$;

-- A run of keys alone is about whole rows. Columns that are not known yet may be any.
CREATE OR REPLACE FUNCTION feedd.shares_columns(one feedd.run, other feedd.run) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(one.rewrites && other.rewrites OR '{}' IN (one.rewrites, other.rewrites), true)
$$;

CREATE OR REPLACE FUNCTION feedd.may_delete(r feedd.run) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT r.deletes AND (r.settings IS NULL OR r.removal IS NOT NULL)
$$;

-- Whether the outcome of two runs on the same rows depends on their order.
CREATE OR REPLACE FUNCTION feedd.conflict(one feedd.run, other feedd.run) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT feedd.shares_columns(one, other) OR feedd.may_delete(one) AND other.inserts
           OR feedd.may_delete(other) AND one.inserts
$$;

-- The open runs that may write the same rows as a new one, whatever their resources are called.
CREATE OR REPLACE FUNCTION feedd.find_earlier(new_instance text, new_target text, new_owner jsonb, new_strangers bigint[])
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    tables text[];
BEGIN
    IF NOT EXISTS (SELECT FROM feedd.run WHERE finished_at IS NULL) THEN
        RETURN '{}';
    END IF;
    tables := feedd.relatives(new_target);
    RETURN ARRAY(SELECT id FROM feedd.run r WHERE finished_at IS NULL AND target = ANY (tables)
                                              AND feedd.shares_rows(r, new_instance, new_owner, new_strangers));
END $$;

-- The runs that a new one waits for: of each parent the latest, if that is open or of the same batch; and
-- what those wait for, since one with nothing to send ends without waiting.
CREATE OR REPLACE FUNCTION feedd.find_parents(new_batch bigint, new_resource text, new_instance text, names text[],
                                              tables text[]) RETURNS bigint[] LANGUAGE sql AS $$
    WITH parent AS (
        SELECT DISTINCT ON (resource, instance) id, parents FROM feedd.run
        WHERE (finished_at IS NULL OR batch = new_batch) AND resource <> new_resource
          AND feedd.overlap(instance, new_instance) AND (resource = ANY (names) OR target = ANY (tables))
        ORDER BY resource, instance, id DESC
    )
    SELECT ARRAY(SELECT id FROM parent UNION SELECT unnest(parents) FROM parent)
$$;

-- The gate: an open run that this one must wait for, or NULL. It is asked of every open run at once, so each part has
-- an index, and PL/pgSQL keeps their plans.
--
-- Rows wait only for lower numbers. Removals that are put off wait for higher ones, which were given out in the same
-- transaction, and so the rows of their batch do not wait for them. The exception is a successor on the same table: then
-- the removals wait only for their own resource's instances, which cannot depend on it. So there is no circle.
CREATE OR REPLACE FUNCTION feedd.blocker(r feedd.run) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT min(id) FROM (
        SELECT id FROM feedd.run
        WHERE finished_at IS NULL AND instance = r.instance
          AND (id < r.id AND resource = r.resource
               OR r.written AND r.deletes_last AND batch = r.batch AND r.id = ANY (parents) AND r.resource = ANY (after))
        UNION ALL
        SELECT id FROM feedd.run o
        WHERE finished_at IS NULL AND id = ANY (r.parents || r.follows) AND (id = ANY (r.parents) OR feedd.conflict(o, r))
          AND NOT (written AND batch = r.batch
                   AND (deletes_last OR awaits_siblings AND NOT (id = ANY (r.parents) AND target = r.target)))
        UNION ALL
        (SELECT id FROM feedd.run
         WHERE r.written AND r.awaits_siblings AND finished_at IS NULL AND NOT written AND batch = r.batch
           AND target = r.target AND (resource = r.resource OR NOT r.has_successor) LIMIT 1)
        OFFSET 0) blockers WHERE r.finished_at IS NULL);
END $$;

-- Why a run cannot go on, if a parent has ended before all of its rows were written; or NULL.
CREATE OR REPLACE FUNCTION feedd.orphaned(r feedd.run) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('it comes after run %s of %s, which %s; mend that, and run both again', id, resource,
                  CASE status WHEN 'failed' THEN status ELSE 'was cancelled' END)
    FROM feedd.run WHERE id = ANY (r.parents) AND status IN ('failed', 'cancelled') AND NOT written
    ORDER BY id LIMIT 1
$$;

-- Whether an earlier run may still change what a scan of this run's table shows. `looked_up` has a table and a
-- column for each column that its lookups read.
CREATE OR REPLACE FUNCTION feedd.is_unsettled(r feedd.run, looked_up text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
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
        WHERE finished_at IS NULL AND id < r.id AND (feedd.overlap(instance, r.instance) OR id = ANY (r.follows))
          AND (resource = r.resource OR target = r.target OR id = ANY (r.follows)
               OR id = ANY (r.parents) AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = feedd.table_of(target)
                                                                            AND NOT tgisinternal AND tgtype & 2 = 0)
               OR EXISTS (SELECT FROM watched WHERE oid = feedd.table_of(target)
                            AND (rewrites IS NULL OR name = ANY (rewrites) OR deletes AND batch <> r.batch)))));
END $$;

-- Whether a later run knows better than an earlier one what belongs in the earlier one's rows.
CREATE OR REPLACE FUNCTION feedd.overtakes(later feedd.run, earlier feedd.run) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN later.resource = earlier.resource AND later.instance = earlier.instance THEN true
                WHEN feedd.shares_rows(earlier, later.instance, later.owner, later.strangers) IS NOT TRUE THEN false
                WHEN (later.target = ANY (feedd.relatives(earlier.target))) IS NOT TRUE THEN false
                WHEN NOT earlier.written THEN feedd.conflict(later, earlier)
                -- Only removals are left. A run that looks for missing rows itself knows about them, whatever its columns.
                ELSE later.batch <> earlier.batch AND feedd.agree(earlier.owner - ' scope', later.owner)
                     AND (feedd.shares_columns(later, earlier) OR later.removal IS NOT NULL OR later.former IS NOT NULL) END
$$;

-- A run that has been planned makes the held removals of earlier ones out of date.
CREATE OR REPLACE FUNCTION feedd.void_held(r feedd.run) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH voided AS (
        UPDATE feedd.run SET status = 'completed', hold = format('%s; run %s has voided these removals', hold, r.id)
        WHERE status = 'held' AND id = ANY (ARRAY(
            SELECT id FROM feedd.run o WHERE status = 'held' AND id < r.id AND r.settings IS NOT NULL AND feedd.overtakes(r, o)
            ORDER BY id FOR UPDATE))
        RETURNING id
    )
    DELETE FROM feedd.keys WHERE run = ANY (ARRAY(SELECT id FROM voided));
END $$;

-- Ending a run fences its chunks off: each one updates the run's row before it commits.
CREATE OR REPLACE FUNCTION feedd.end_run(run_id bigint, how text, why text) RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Rows that are neither counted, deferred nor dead.
CREATE OR REPLACE FUNCTION feedd.outstanding(r feedd.run) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT r.read - r.inserted - r.updated - r.unchanged - r.superseded - r.skipped - r.rejected
           - r.deferred - r.dead
$$;

-- Draws the consequence of a planned run's counts; the caller holds its row.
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
                                              WHERE run = r.id AND number = 1 << 30 AND state = 'parked') THEN
        RETURN;
    ELSIF r.dead > 0 THEN
        PERFORM feedd.end_run(r.id, 'failed', (
            SELECT format('%s %s could not be applied: %s', count(*),
                          CASE count(*) WHEN 1 THEN 'chunk' ELSE 'chunks' END, (array_agg(error ORDER BY number))[1])
            FROM feedd.chunk WHERE run = r.id AND state = 'dead'));
    ELSIF r.deferred > 0 THEN
        INSERT INTO feedd.chunk (run, number, state) VALUES (r.id, 0, 'parked') ON CONFLICT DO NOTHING;
    ELSIF r.removal IS NOT NULL AND NOT r.written THEN
        UPDATE feedd.run SET written = true WHERE id = r.id;
        INSERT INTO feedd.chunk (run, number, state) VALUES (r.id, 1 << 30, 'parked');
    ELSE
        PERFORM feedd.end_run(r.id, CASE WHEN r.hold IS NULL THEN 'completed' ELSE 'held' END, NULL);
    END IF;
END $$;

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

-- The latest run that an earlier one must not overwrite. The caller is about to reopen that one.
CREATE OR REPLACE FUNCTION feedd.successor(r feedd.run, ignored bigint[] DEFAULT '{}') RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT max(id) FROM feedd.run later
    WHERE id > r.id AND (finished_at IS NULL OR settings IS NOT NULL) AND batch <> 0 AND id <> ALL (ignored)
      AND (feedd.overtakes(later, r)
           OR feedd.overlap(instance, r.instance)
              AND (resource = r.resource OR r.resource = ANY (after) AND target = r.target
                   AND (NOT r.written OR batch <> r.batch)))
$$;

-- Releases a run's held removals. One of --direct passes to the batch given. Returns why it cannot, or NULL.
CREATE OR REPLACE FUNCTION feedd.approve(run_id bigint, new_batch bigint) RETURNS text LANGUAGE plpgsql AS $$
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
    SET status = 'running', finished_at = NULL, progress_at = now(), hold = NULL, sample = '{}', approved = true,
        deletes_last = false, awaits_siblings = false,
        batch = CASE WHEN queue IS NULL THEN new_batch ELSE batch END,
        chunks = CASE WHEN queue IS NOT NULL THEN 0 END
    WHERE id = r.id;
    INSERT INTO feedd.chunk (run, number, state) VALUES (r.id, 1 << 30, 'parked');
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
    UPDATE feedd.run
    SET former_tokens = CASE WHEN settings IS NULL THEN former_tokens ELSE former_tokens || token END, token = new_token,
        status = 'reading', error = NULL, finished_at = NULL, settings = NULL, rewrites = NULL, removal = NULL,
        written = false, hold = NULL, sample = '{}', sent = 0, read = 0, inserted = 0, updated = 0, unchanged = 0,
        superseded = 0, skipped = 0, rejected = 0, removed = 0, deferred = 0, dead = 0, missing = 0, protected = 0,
        filled = NULL, former = NULL, conflicts = 0, conflict_sample = '{}'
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

-- What an ended run adds to the metrics' counters.
CREATE OR REPLACE FUNCTION feedd.amounts(r feedd.run) RETURNS TABLE (metric text, label text, amount numeric)
LANGUAGE sql STABLE AS $$
    SELECT * FROM (VALUES
        ('rows', 'inserted', r.inserted::numeric), ('rows', 'updated', r.updated), ('rows', 'unchanged', r.unchanged),
        ('rows', 'superseded', r.superseded), ('rows', 'skipped', r.skipped), ('rows', 'rejected', r.rejected),
        ('rows', 'removed', r.removed), ('runs', r.status, (r.finished_at IS NOT NULL AND r.batch <> 0)::int),
        ('run_seconds', r.status, CASE WHEN r.batch <> 0 THEN extract(epoch FROM r.finished_at - r.started_at)::numeric END)
    ) amounts (metric, label, amount)
    WHERE r.preview IS NULL AND (metric = 'rows' OR amount > 0 AND r.status <> 'held')
$$;

-- For a run that is about to be reopened, so that no counter falls.
CREATE OR REPLACE FUNCTION feedd.keep_amounts(r feedd.run, metrics text[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO feedd.total AS t SELECT r.resource, * FROM feedd.amounts(r) WHERE metric = ANY (metrics) AND amount > 0
    ORDER BY 2, 3 ON CONFLICT (resource, metric, label) DO UPDATE SET amount = t.amount + excluded.amount
$$;

-- Forgets the runs that ended more than `age` ago, but for each resource's last. Returns how many.
CREATE OR REPLACE FUNCTION feedd.prune(age interval, only_resource text) RETURNS bigint LANGUAGE plpgsql AS $$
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
