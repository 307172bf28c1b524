/* The gathered objects that have the same fields, read as a small feed of JSON Lines. */
#pragma once

#include "common/ledger/rejects.h"
#include "common/map/intake.h"
#include "common/write/writer.h"
#include "consumer/messages/message.h"

struct group {
    struct outcome outcome; /* first, so that `refuse` finds the rest */
    uint64_t shape;
    size_t *members, member_count; /* places among the objects */
    struct resolution resolution;  /* without a mapping, its rows are rejected whole */
    struct buffer records;         /* each has its object's place as its ordinal */
    int64_t row_count, left_out, run;
    struct writer *writer;
    char *refusal;     /* why it has no mapping */
    char *doom;        /* why its objects go to the error queue */
    struct pass *pass; /* that is writing it */
};

struct reading {
    struct db *db;
    const struct resource *resource;
    const struct table *table;
    const struct objects *objects;
};

/* A zeroed one is empty and ready. */
struct groups {
    struct group *items;
    size_t count, object_count;
};

/* Reads as many objects, from place `first` on, as one transaction should take. Fails only for an outage. */
MUST_CHECK bool groups_read(struct groups *groups, const struct reading *reading, size_t first,
                            struct error *err);
void groups_free(struct groups *groups);
