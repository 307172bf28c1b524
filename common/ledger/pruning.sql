-- Forgetting old runs. The metrics' counters are the sum of the runs and of feedd.total, so what goes is added there.

-- What an ended run adds to the metrics' counters.
CREATE OR REPLACE FUNCTION feedd.amounts(r feedd.run) RETURNS TABLE (metric text, label text, amount numeric)
LANGUAGE sql STABLE AS $$
    SELECT * FROM (VALUES
        ('rows', 'inserted', r.inserted::numeric), ('rows', 'updated', r.updated), ('rows', 'unchanged', r.unchanged),
        ('rows', 'superseded', r.superseded), ('rows', 'skipped', r.skipped), ('rows', 'rejected', r.rejected),
        ('rows', 'removed', r.removed), ('runs', r.status, (r.finished_at IS NOT NULL AND r.kind = 'import')::int),
        ('run_seconds', r.status, CASE WHEN r.kind = 'import' THEN extract(epoch FROM r.finished_at - r.started_at)::numeric END)
    ) amounts (metric, label, amount)
    WHERE r.kind <> 'dry_run' AND (metric = 'rows' OR amount > 0 AND r.status <> 'held')
$$;

-- Moves these amounts of a run to the totals before it is reopened, so that no counter falls.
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
                            AND (kind <> 'dry_run' OR r.kind = 'dry_run'))
            FOR UPDATE SKIP LOCKED))
        RETURNING id, batch, resource, gone
    ), totals AS (
        INSERT INTO feedd.total AS t SELECT resource, metric, label, sum(amount) FROM runs, feedd.amounts(gone)
        GROUP BY 1, 2, 3
        UNION ALL
        SELECT resource, 'last_success', (gone).instance, extract(epoch FROM max((gone).finished_at))::numeric FROM runs
        WHERE (gone).status = 'completed' AND (gone).kind <> 'dry_run' GROUP BY 1, 3
        ORDER BY 1, 2, 3
        ON CONFLICT (resource, metric, label) DO UPDATE
        SET amount = CASE t.metric WHEN 'last_success' THEN greatest(t.amount, excluded.amount) ELSE t.amount + excluded.amount END
    ), notices AS (DELETE FROM feedd.notice WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), batches AS (
        DELETE FROM feedd.batch b WHERE token IN (SELECT batch FROM runs)
          AND NOT EXISTS (SELECT FROM feedd.run WHERE batch = b.token AND id NOT IN (SELECT id FROM runs))
    ), plans AS (DELETE FROM feedd.run_plan WHERE id = ANY (ARRAY(SELECT id FROM runs))
    ), removals AS (DELETE FROM feedd.run_removal WHERE id = ANY (ARRAY(SELECT id FROM runs))
    ), requests AS (DELETE FROM feedd.run_request WHERE id = ANY (ARRAY(SELECT id FROM runs))
    ), keys AS (DELETE FROM feedd.keys WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), chunks AS (DELETE FROM feedd.chunk WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), rejects AS (DELETE FROM feedd.reject WHERE run = ANY (ARRAY(SELECT id FROM runs))
    ), deferred AS (DELETE FROM feedd.deferred WHERE run = ANY (ARRAY(SELECT id FROM runs)))
    SELECT count(*) INTO forgotten FROM runs;
    RETURN forgotten;
END $$;
