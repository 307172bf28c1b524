/*
 * Tells a job that fails by itself at every try from one that meets an outage. Either may lose its session or
 * find the database out of memory, so the evidence is gathered over several tries in a row. Each such try
 * earns points, and any sign of a real outage clears them: a restart of the server, or failures between the
 * writes.
 */
#pragma once

#include "common/pg/db.h"

/* The SQLSTATE of a full lock table too. */
#define OUT_OF_MEMORY "53200"

/* A zeroed one is ready. */
struct poison_evidence {
    int64_t failures; /* the caller adds each failed transaction, the failed write included */
    enum { WRITE_BLAMELESS, WRITE_OUT_OF_MEMORY, WRITE_TERMINATED, WRITE_CUT_OFF } last_write;
    struct error cause;
    int64_t tries, points;
    int64_t started_at, crashed_at; /* the server's, as of the last try */
};

/* Call it while db_failure still tells of the failure. */
void poison_note_failed_write(struct poison_evidence *evidence, const struct db *db,
                              const struct error *cause);

/* Call it before each try, once the server answers. Fills `reason` if the job is `*is_poison`. */
MUST_CHECK bool poison_judge(struct poison_evidence *evidence, struct db *db, int64_t max_attempts,
                             bool *is_poison, struct error *reason, struct error *err);
