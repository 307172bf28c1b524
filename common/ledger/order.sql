-- The order of runs: which may touch the same rows, which waits for which, and which makes another out of date.
-- Nothing here changes the ledger.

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

-- Whether two owners agree on the value of each name that both have.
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
    SELECT r.deletes AND (NOT r.planned OR r.removes)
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

-- The gate: an open run that this one must wait for, or NULL. The three parts of the query find:
--  1. earlier runs of the same resource and instance; and, if only deletions are left, the children in its batch,
--     whose rows may still refer to the rows that go;
--  2. its parents, and the runs that it follows on the same rows if their order matters. One of its own batch does not
--     count once it has only removals left that wait for other runs;
--  3. if only removals are left, a run of its batch that has yet to write the table, since a row may have moved there.
--
-- Runs cannot wait in a circle. Rows wait only for lower numbers. Removals may wait for higher ones, but those were
-- given out in the same transaction, and part 2 keeps them from waiting in turn. The exception is a successor on the
-- same table, which does wait for the removals: then these wait only for instances of their own resource.
--
-- It is asked of every open run at once, so each part has an index, and PL/pgSQL keeps their plans.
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
                     AND (feedd.shares_columns(later, earlier) OR EXISTS (SELECT FROM feedd.run_removal WHERE id = later.id)) END
$$;

-- The latest run that an earlier one must not overwrite. The caller is about to reopen that one.
CREATE OR REPLACE FUNCTION feedd.successor(r feedd.run, ignored bigint[] DEFAULT '{}') RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT max(id) FROM feedd.run later
    WHERE id > r.id AND (finished_at IS NULL OR planned) AND kind = 'import' AND id <> ALL (ignored)
      AND (feedd.overtakes(later, r)
           OR feedd.overlap(instance, r.instance)
              AND (resource = r.resource OR r.resource = ANY (after) AND target = r.target
                   AND (NOT r.written OR batch <> r.batch)))
$$;
