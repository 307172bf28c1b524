/*
 * A group is the objects of some plain messages that have the same fields. It is read like a small feed of
 * JSON Lines, and has a mapping of its own, since a column whose field an object lacks is left alone.
 */
#pragma once

#include "common/ledger/rejects.h"
#include "common/map/intake.h"
#include "common/write/write_loop.h"
#include "consumer/messages/message.h"

struct group {
    struct write_loop loop; /* first, so that its callbacks find the rest */
    uint64_t shape;
    size_t *members, member_count; /* places among the objects */
    struct resolution resolution;  /* without a mapping, its rows are rejected whole */
    struct buffer records;         /* each has its object's place as its ordinal */
    int64_t row_count, left_out, run;
    char *refusal;                   /* why it has no mapping */
    char *dead_reason;               /* why its objects go to the error queue */
    struct transaction *transaction; /* that is writing it */
};

struct message_source {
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
MUST_CHECK bool groups_read(struct groups *groups, const struct message_source *source, size_t first,
                            struct error *err);
void groups_free(struct groups *groups);
