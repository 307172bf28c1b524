-- feedd's books, version 1. A released version is never edited: the next one is a migration from it.
-- There are no foreign keys, because each would lock its run's row from every consumer at once.

-- The runs of one invocation. Until a run's `chunks` is set, it lives only as long as its batch is renewed.
CREATE TABLE feedd.batch (
    token        bigint PRIMARY KEY,
    owner        text NOT NULL,
    lease        interval NOT NULL,
    renewed_at   timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE feedd.run (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token        bigint NOT NULL UNIQUE,
    batch        bigint NOT NULL,               -- 0 for the books of plain JSON messages
    resource     text NOT NULL,
    instance     text NOT NULL,                 -- '' for none
    after        text[] NOT NULL,               -- the resources that it depends on directly
    parents      bigint[] NOT NULL,             -- the runs of other resources that it waits for
    deletes      boolean NOT NULL,
    deletes_last boolean NOT NULL,              -- once the children in its batch have ended
    queue        text,                          -- NULL for --direct
    source       text NOT NULL,
    target       text,                          -- the table
    status       text NOT NULL DEFAULT 'reading',
    error        text,

    -- The plan.
    format       integer NOT NULL,              -- of its chunks and stored records
    settings     text,
    fields       text[],
    unmatched    text[] NOT NULL DEFAULT '{}',
    rewrites     text[],                        -- the columns that it may update
    max_rejects  bigint,
    sent         bigint NOT NULL DEFAULT 0,     -- rows in chunks
    chunks       integer,                       -- NULL until the broker has confirmed them all

    read         bigint NOT NULL DEFAULT 0,
    inserted     bigint NOT NULL DEFAULT 0,
    updated      bigint NOT NULL DEFAULT 0,
    unchanged    bigint NOT NULL DEFAULT 0,
    superseded   bigint NOT NULL DEFAULT 0,
    skipped      bigint NOT NULL DEFAULT 0,
    rejected     bigint NOT NULL DEFAULT 0,
    removed      bigint NOT NULL DEFAULT 0,
    deferred     bigint NOT NULL DEFAULT 0,     -- rows that wait for the last pass
    dead         bigint NOT NULL DEFAULT 0,     -- rows in dead letters

    -- The last phase.
    removal      text CHECK (removal IN ('listed', 'unlisted')), -- what feedd.keys has; NULL if there is no such phase
    written      boolean NOT NULL DEFAULT false, -- the phase has begun
    open_keys    boolean NOT NULL DEFAULT false, -- a skipped row's key has two readings
    owned        bigint NOT NULL DEFAULT 0,
    missing      bigint NOT NULL DEFAULT 0,
    protected    bigint NOT NULL DEFAULT 0,     -- missing rows that could not be removed
    blocks       integer NOT NULL DEFAULT 0,    -- of missing keys
    jobs         integer NOT NULL DEFAULT 0,    -- that remove them
    hold         text,                          -- why they need approval
    sample       text[] NOT NULL DEFAULT '{}',  -- of the held or protected rows

    -- The service's.
    former_tokens bigint[] NOT NULL DEFAULT '{}', -- from before a restart; their chunks are dropped
    request      bigint,                        -- the same for the runs that a caller sees as one batch
    request_group text,
    request_ref  text,
    preview      text,                          -- of a dry run: '' at first, and then its summary
    notifies     boolean NOT NULL DEFAULT false,

    started_at   timestamptz NOT NULL DEFAULT now(),
    progress_at  timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz
);
CREATE INDEX run_open ON feedd.run (id) WHERE finished_at IS NULL;
CREATE INDEX run_open_by_instance ON feedd.run (instance) WHERE finished_at IS NULL;
CREATE INDEX run_by_resource ON feedd.run (resource, instance, id);
CREATE INDEX run_by_request ON feedd.run (request) WHERE request IS NOT NULL;
CREATE INDEX run_by_batch ON feedd.run (batch);

-- Chunk 0 is the last pass, 2^30 the survey of removals, and the later ones remove. These have no body.
CREATE TABLE feedd.chunk (
    run        bigint NOT NULL,
    number     integer NOT NULL,
    state      text NOT NULL CHECK (state IN ('tried', 'parked', 'applied', 'dead')),
    attempts   integer NOT NULL DEFAULT 0,
    not_before timestamptz NOT NULL DEFAULT now(),
    body       bytea,                           -- while parked or dead
    error      text,
    PRIMARY KEY (run, number)
);
ALTER TABLE feedd.chunk ALTER body SET STORAGE EXTERNAL;
CREATE INDEX chunk_parked ON feedd.chunk (run, number) WHERE state = 'parked';

CREATE TABLE feedd.reject (
    run         bigint NOT NULL,
    ordinal     bigint NOT NULL,
    line        bigint NOT NULL,
    column_name text,
    reason      text NOT NULL,
    error       text NOT NULL,
    hides_key   boolean NOT NULL,
    record      bytea NOT NULL,                 -- a supplier's bytes need not be text
    PRIMARY KEY (run, ordinal)
);

CREATE TABLE feedd.deferred (
    run       bigint NOT NULL,
    ordinal   bigint NOT NULL,
    contested boolean NOT NULL,
    record    bytea NOT NULL,
    PRIMARY KEY (run, ordinal)
);

CREATE TABLE feedd.keys (
    run    bigint NOT NULL,
    kind   text NOT NULL CHECK (kind IN ('present', 'missing')),
    number integer NOT NULL,
    keys   text[] NOT NULL,                     -- [column][row]
    PRIMARY KEY (run, kind, number)
);
ALTER TABLE feedd.keys ALTER keys SET STORAGE EXTERNAL;

-- The runs whose notify_url has yet to hear of their end.
CREATE TABLE feedd.notice (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run      bigint NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at   timestamptz NOT NULL DEFAULT now()
);

-- What pruned runs have done, so that the metrics' counters never fall.
CREATE TABLE feedd.total (
    resource text NOT NULL,
    metric   text NOT NULL,
    label    text NOT NULL,
    amount   numeric NOT NULL,
    PRIMARY KEY (resource, metric, label)
);
