-- From version 1 to version 2. First come the new columns and what can be inferred for them, then the tables that take
-- columns over from feedd.run.

-- Which text of the functions is installed, and the release that installed it.
ALTER TABLE feedd.version ADD functions bigint, ADD release text;

-- These are gone or have other arguments. The present functions are installed after the migration.
DROP FUNCTION IF EXISTS feedd.bury, feedd.claim, feedd.count_attempt, feedd.hold, feedd.park, feedd.record,
    feedd.start_removals, feedd.starved, feedd.take_parked;

ALTER TABLE feedd.run
    -- Only an import is ever open. A dry run has a row if the service was asked for it. A run of plain messages counts
    -- an hour of them, and is in no batch.
    ADD kind text NOT NULL DEFAULT 'import' CHECK (kind IN ('import', 'dry_run', 'messages')),
    ALTER batch DROP NOT NULL,
    ALTER after SET DEFAULT '{}', ALTER parents SET DEFAULT '{}',
    ALTER deletes SET DEFAULT false, ALTER deletes_last SET DEFAULT false,
    ADD planned boolean NOT NULL DEFAULT false,     -- it has a row in feedd.run_plan
    ADD removes boolean NOT NULL DEFAULT false,     -- a job for its removals is to follow its rows

    -- Which rows it writes, and so which runs it must follow. The gate reads these for every job, so they are here.
    ADD owner jsonb,                                -- the constants, matches and scope that make a row its own
    ADD inserts boolean NOT NULL DEFAULT true,      -- it may insert rows
    ADD follows bigint[] NOT NULL DEFAULT '{}',     -- the runs on the same rows that were open when it started
    ADD awaits_siblings boolean NOT NULL DEFAULT false, -- it removes once its batch has written the table
    ADD has_successor boolean NOT NULL DEFAULT false, -- a resource of its batch writes the table after it
    ADD strangers bigint[] NOT NULL DEFAULT '{}',   -- the unsettled runs whose resources its configuration lacks
    ADD recurs boolean NOT NULL DEFAULT false;      -- it is known to be of a resource, and not of --table

UPDATE feedd.run
SET kind = CASE WHEN batch = 0 THEN 'messages' WHEN preview IS NOT NULL THEN 'dry_run' ELSE 'import' END,
    batch = nullif(batch, 0), planned = settings IS NOT NULL, removes = removal IS NOT NULL;

-- What the producer found out by reading the feed. It never changes, unless the run starts again.
CREATE TABLE feedd.run_plan (
    id              bigint PRIMARY KEY,             -- the run's, here and in the next two tables
    format          integer NOT NULL,               -- of its chunks and stored records
    settings        text NOT NULL,                  -- by which consumers read those
    fields          text[],                         -- of a record
    unmatched       text[] NOT NULL DEFAULT '{}',   -- the feed's fields that no column takes
    filled          text[],                         -- the columns that its file had fields for; NULL unless that was whole
    conflicts       bigint NOT NULL DEFAULT 0,      -- superseded rows whose values differ from those of the row that won
    conflict_sample text[] NOT NULL DEFAULT '{}'
);
INSERT INTO feedd.run_plan (id, format, settings, fields, unmatched)
SELECT id, format, settings, fields, unmatched FROM feedd.run WHERE planned;

-- The state of a run's removals. A run has a row here if it has looked for missing rows, or is going to.
CREATE TABLE feedd.run_removal (
    id           bigint PRIMARY KEY,
    listed       boolean NOT NULL,                  -- feedd.keys has the missing keys; until then it has the feed's
    open_keys    boolean NOT NULL,                  -- a skipped row's key has two readings
    neighbours   text[],                            -- the configured "resource/instance" that may insert rows that it owns
    former       text[],                            -- column, value...: earlier constants that rows still have; NULL if not known
    owned        bigint NOT NULL,                   -- stored rows that are the feed's
    missing      bigint NOT NULL,                   -- those of them that have left the feed
    blocks       integer NOT NULL,                  -- of missing keys
    protected    bigint NOT NULL DEFAULT 0,         -- missing rows that could not be removed
    hold         text,                              -- why the removals need approval
    sample       text[] NOT NULL DEFAULT '{}',      -- of the held or protected rows
    loss_tables  text[] NOT NULL DEFAULT '{}',      -- what the removals cost other rows, table by table
    loss_deleted bigint[] NOT NULL DEFAULT '{}',
    loss_cleared bigint[] NOT NULL DEFAULT '{}',
    measured     boolean NOT NULL DEFAULT false,    -- those losses are all
    approved     boolean NOT NULL DEFAULT false
);
INSERT INTO feedd.run_removal (id, listed, open_keys, owned, missing, blocks, protected, hold, sample)
SELECT id, removal IS DISTINCT FROM 'unlisted' OR status = 'held', open_keys, owned, missing, blocks, protected, hold, sample
FROM feedd.run WHERE removes OR hold IS NOT NULL OR missing > 0;

-- What the service adds to the runs that it was asked for.
CREATE TABLE feedd.run_request (
    id            bigint PRIMARY KEY,
    request       bigint,                           -- the same for the runs that a caller sees as one batch
    request_group text,
    request_ref   text,
    summary       text,                             -- of a dry run that has ended, as JSON
    former_tokens bigint[] NOT NULL DEFAULT '{}'    -- from before a restart; their chunks are dropped
);
CREATE INDEX run_request_by_request ON feedd.run_request (request) WHERE request IS NOT NULL;
-- A summary now has more members.
INSERT INTO feedd.run_request
SELECT id, request, request_group, request_ref,
       '{"losses":[],"conflicts":0,"conflict_sample":[],' || substr(nullif(preview, ''), 2), former_tokens
FROM feedd.run WHERE request IS NOT NULL OR kind = 'dry_run' OR former_tokens <> '{}';

CREATE INDEX run_held ON feedd.run (id) WHERE status = 'held';
CREATE INDEX run_with_dead_letters ON feedd.run (id) WHERE dead > 0;
CREATE INDEX run_writing ON feedd.run (batch, target) WHERE finished_at IS NULL AND NOT written;

-- One job now makes all of a run's removals, so jobs for single blocks give way to it.
UPDATE feedd.run_removal SET approved = true, listed = true, protected = 0
WHERE id IN (SELECT run FROM feedd.chunk WHERE number > 1 << 30 AND state = 'parked');
DELETE FROM feedd.chunk
WHERE number > 1 << 30 OR number = 1 << 30 AND run IN (SELECT id FROM feedd.run_removal WHERE approved);
INSERT INTO feedd.chunk (run, number, state) SELECT id, 1 << 30, 'parked' FROM feedd.run_removal WHERE approved;

-- feedd.chunk has a row for each job, whatever its kind. Only chunks have a body, and a number other than 0.
ALTER TABLE feedd.chunk
    ADD kind text NOT NULL DEFAULT 'chunk' CHECK (kind IN ('chunk', 'deferred', 'removals')),
    ADD rows_done integer NOT NULL DEFAULT 0,       -- how many of its first rows are written, if it takes several transactions
    ALTER number SET DEFAULT 0,
    DROP CONSTRAINT chunk_pkey, ADD PRIMARY KEY (run, kind, number);
UPDATE feedd.chunk SET kind = CASE number WHEN 0 THEN 'deferred' ELSE 'removals' END, number = 0 WHERE number IN (0, 1 << 30);

-- A hold named at most one table, in its text.
UPDATE feedd.run_removal
SET (loss_tables, loss_deleted, loss_cleared) = (
    SELECT ARRAY[part[2]], ARRAY[part[1]::bigint], '{0}'::bigint[]
    FROM regexp_match(hold, $$cascade to (\d+) rows of table (.*), more than$$) AS part)
WHERE id IN (SELECT id FROM feedd.run WHERE status = 'held') AND hold ~ $$cascade to \d+ rows of table .*, more than$$;

-- The runs that can still matter to later ones have their constants in their settings, one column to a line.
UPDATE feedd.run r
SET inserts = settings !~ '(?n)^mode = "update";',
    owner = (
        SELECT coalesce(jsonb_object_agg(quoted.name::jsonb #>> '{}', quoted.value::jsonb), '{}')
        FROM regexp_split_to_table(regexp_replace(settings, $$((?:^|[^\\])(?:\\\\)*)\\x$$, $$\1\\u00$$, 'g'), $$\n$$) AS line,
             regexp_match(line, $$^  c\d+ = \{ column = ("(?:[^"\\]|\\.)*"); value = ("(?:[^"\\]|\\.)*"); (optional)?$$) AS constant,
             regexp_match(line, $$^scope = ("(?:[^"\\]|\\.)*");$$) AS scope,
             LATERAL (SELECT constant[1], constant[2] WHERE constant[1] IS NOT NULL AND constant[3] IS NULL
                      UNION ALL
                      SELECT '" scope"', scope[1] WHERE lower(scope[1]) <> '"true"') quoted (name, value))
WHERE planned AND kind = 'import'
  AND (finished_at IS NULL OR status = 'held' OR dead > 0
       OR id IN (SELECT max(id) FROM feedd.run WHERE planned GROUP BY resource, instance));
UPDATE feedd.run_plan p SET filled = rewrites FROM feedd.run r WHERE r.id = p.id AND owner IS NOT NULL;

ALTER TABLE feedd.run
    DROP format, DROP settings, DROP fields, DROP unmatched,
    DROP removal, DROP open_keys, DROP owned, DROP missing, DROP blocks, DROP protected, DROP hold, DROP sample, DROP jobs,
    DROP request, DROP request_group, DROP request_ref, DROP preview, DROP former_tokens;

-- Messages of no run that a consumer has acknowledged but could not yet apply or dead-letter.
CREATE TABLE feedd.parked_message (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue  text NOT NULL,
    body   bytea NOT NULL, -- a dead letter; or plain messages, each with its length before it
    reason bytea           -- of a dead letter, in UTF-8; NULL for plain messages
);

-- The roles that share the ledger keep working without a new grant.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(relacl) WHERE oid = 'feedd.chunk'::regclass
    LOOP
        EXECUTE format('GRANT %s ON feedd.run_plan, feedd.run_removal, feedd.run_request, feedd.parked_message TO %s',
                       granted.privilege_type, granted.role);
    END LOOP;
END $$;
