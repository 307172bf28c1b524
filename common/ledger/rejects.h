/* Rejected rows: gathering them, storing them with their run, and reading them back. */
#pragma once

#include "common/chunk/record.h"
#include "common/config/config.h"
#include "common/pg/db.h"

/* Why a row is rejected. */
struct fault {
    const char *column; /* NULL if no single one is to blame */
    char reason[256];   /* the same for all rows that fail in this way */
    char message[512];  /* with the value */
    bool hides_key;     /* which row was meant is not known */
};

void fault_set(struct fault *fault, const char *column, struct text value, const char *format, ...)
    PRINTF(4, 5);

/* Rows for feedd.reject. A zeroed one is empty and ready. */
struct rejects {
    struct buffer rows;
};

void rejects_add(struct rejects *rejects, const struct db *db, int64_t run, uint64_t ordinal, uint64_t line,
                 struct text encoded_record, const struct fault *fault);

/* Stores what has gathered, in the caller's transaction, and empties it. */
MUST_CHECK bool rejects_store(struct rejects *rejects, struct db *db, struct error *err);
void rejects_free(struct rejects *rejects);

/* The names of a run's fields; none if it ended before it was planned. */
MUST_CHECK bool rejects_fields(struct db *db, int64_t run, struct strings *fields, struct error *err);

struct reject {
    struct record record;
    struct text column, error;
};

/* In the feed's order. A reject is borrowed until `visit` returns. */
MUST_CHECK bool rejects_each(struct db *db, int64_t run, size_t field_count,
                             void (*visit)(void *context, const struct reject *reject), void *context,
                             struct error *err);

/* The settings that a run read its feed by. ERROR_FAILED if it is unknown, or wrote another table. */
struct resource *rejects_settings(struct db *db, int64_t run, const char *table, struct error *err);
