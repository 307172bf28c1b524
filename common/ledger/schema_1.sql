-- feedd's books, version 1. A released version is never edited: the next one is a migration from it.
-- There are no foreign keys, because each would lock its run's row from every consumer at once.

CREATE TABLE feedd.run (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token        bigint NOT NULL UNIQUE,
    resource     text NOT NULL,
    after        text[] NOT NULL,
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

    -- Until `chunks` is set, the run lives only as long as its producer.
    owner        text NOT NULL,
    lease        interval NOT NULL,
    renewed_at   timestamptz NOT NULL DEFAULT now(),

    started_at   timestamptz NOT NULL DEFAULT now(),
    progress_at  timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz
);
CREATE INDEX run_open ON feedd.run (id) WHERE finished_at IS NULL;
CREATE INDEX run_by_resource ON feedd.run (resource, id);

-- Chunk 0 is the last pass, and has no body.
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
