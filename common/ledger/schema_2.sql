-- From version 1 to version 2.

-- Which text of the functions is installed, and the release that installed it.
ALTER TABLE feedd.version ADD functions bigint, ADD release text;

ALTER TABLE feedd.run
    -- Which rows it writes, and so which runs it must follow.
    ADD owner jsonb,                                -- the constants, matches and scope that make a row its own
    ADD inserts boolean NOT NULL DEFAULT true,      -- it may
    ADD follows bigint[] NOT NULL DEFAULT '{}',     -- the runs on the same rows that were open when it started
    ADD awaits_siblings boolean NOT NULL DEFAULT false, -- it removes once its batch has written the table
    ADD has_successor boolean NOT NULL DEFAULT false, -- a resource of its batch writes the table after it
    ADD strangers bigint[] NOT NULL DEFAULT '{}',   -- the unsettled runs whose resources its configuration lacks
    ADD recurs boolean NOT NULL DEFAULT false,      -- it is known to be of a resource, and not of --table
    ADD neighbours text[],                          -- the configured "resource/instance" that may insert rows that it owns

    -- Superseded rows whose values differ from those of the row that won.
    ADD conflicts bigint NOT NULL DEFAULT 0,
    ADD conflict_sample text[] NOT NULL DEFAULT '{}',

    -- What later runs learn from it.
    ADD filled text[],                              -- the columns that its file had fields for; NULL unless that was whole
    ADD former text[],                              -- column, value...: earlier constants that rows still have; NULL if not known

    -- What its removals cost other rows, and whether all of that is known and approved.
    ADD loss_tables text[] NOT NULL DEFAULT '{}',
    ADD loss_deleted bigint[] NOT NULL DEFAULT '{}',
    ADD loss_cleared bigint[] NOT NULL DEFAULT '{}',
    ADD measured boolean NOT NULL DEFAULT false,
    ADD approved boolean NOT NULL DEFAULT false;

CREATE INDEX run_held ON feedd.run (id) WHERE status = 'held';
CREATE INDEX run_with_dead_letters ON feedd.run (id) WHERE dead > 0;
CREATE INDEX run_writing ON feedd.run (batch, target) WHERE finished_at IS NULL AND NOT written;

-- One job now makes all of a run's removals, so jobs for single blocks give way to it.
UPDATE feedd.run SET approved = true, protected = 0
WHERE id IN (SELECT run FROM feedd.chunk WHERE number > 1 << 30 AND state = 'parked');
DELETE FROM feedd.chunk WHERE number >= 1 << 30 AND run IN (SELECT id FROM feedd.run WHERE approved);
INSERT INTO feedd.chunk (run, number, state) SELECT id, 1 << 30, 'parked' FROM feedd.run WHERE approved;
UPDATE feedd.run SET removal = 'listed' WHERE approved OR status = 'held' AND removal IS NOT NULL;
ALTER TABLE feedd.run DROP jobs;
DROP FUNCTION IF EXISTS feedd.start_removals;

-- A hold named at most one table, in its text.
UPDATE feedd.run r
SET (loss_tables, loss_deleted, loss_cleared) = (
    SELECT ARRAY[part[2]], ARRAY[part[1]::bigint], '{0}'::bigint[]
    FROM regexp_match(hold, $$cascade to (\d+) rows of table (.*), more than$$) AS part)
WHERE status = 'held' AND hold ~ $$cascade to \d+ rows of table .*, more than$$;

-- The runs that can still matter to later ones have their constants in their settings, one column to a line.
UPDATE feedd.run r
SET filled = rewrites, inserts = settings !~ '(?n)^mode = "update";',
    owner = (
        SELECT coalesce(jsonb_object_agg(quoted.name::jsonb #>> '{}', quoted.value::jsonb), '{}')
        FROM regexp_split_to_table(regexp_replace(settings, $$((?:^|[^\\])(?:\\\\)*)\\x$$, $$\1\\u00$$, 'g'), $$\n$$) AS line,
             regexp_match(line, $$^  c\d+ = \{ column = ("(?:[^"\\]|\\.)*"); value = ("(?:[^"\\]|\\.)*"); (optional)?$$) AS constant,
             regexp_match(line, $$^scope = ("(?:[^"\\]|\\.)*");$$) AS scope,
             LATERAL (SELECT constant[1], constant[2] WHERE constant[1] IS NOT NULL AND constant[3] IS NULL
                      UNION ALL
                      SELECT '" scope"', scope[1] WHERE lower(scope[1]) <> '"true"') quoted (name, value))
WHERE settings IS NOT NULL AND batch <> 0
  AND (finished_at IS NULL OR status = 'held' OR dead > 0
       OR id IN (SELECT max(id) FROM feedd.run WHERE settings IS NOT NULL GROUP BY resource, instance));

-- A dry run of the service is stored as its summary, which now has more members.
UPDATE feedd.run SET preview = '{"losses":[],"conflicts":0,"conflict_sample":[],' || substr(preview, 2) WHERE preview LIKE '{%';

-- How many of a chunk's first rows have landed, where it takes several transactions.
ALTER TABLE feedd.chunk ADD rows_done integer NOT NULL DEFAULT 0;
DROP FUNCTION IF EXISTS feedd.record(bigint, integer, bigint, bigint, bigint, bigint, bigint, bigint);

-- Messages of no run that a consumer has acknowledged but could not see through.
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
        EXECUTE format('GRANT %s ON feedd.parked_message TO %s', granted.privilege_type, granted.role);
    END LOOP;
END $$;
