/* A run's lists of keys, kept as text in blocks: in feedd.keys, or in a temporary table for a dry run. */
#pragma once

#include "common/ledger/removals.h"
#include "common/write/postgres/arrays.h"

enum { KEYS_PER_BLOCK = 2000 };

/* The kinds of list. Where the key has a lookup, the feed's keys have natural keys, and the missing ones have
 * ids. */
#define KEYS_PRESENT "present"
#define KEYS_MISSING "missing"

struct key_list {
    struct db *db;
    const struct mapping *mapping;
    const struct removals *removals;
    const char *kind;
    struct buffer pending;
    int64_t count, blocks;
};

/* For a dry run, in the transaction that uses the lists. */
MUST_CHECK bool keys_create_temporary(struct db *db, struct error *err);
const char *keys_table(const struct removals *removals);

/* `values` are length-prefixed, and the key's alone. */
MUST_CHECK bool keys_add(struct key_list *list, struct text values, struct error *err);
MUST_CHECK bool keys_flush(struct key_list *list, struct error *err);
void keys_free(struct key_list *list);

/* The keys in a range of places, from 0, as the table s(c0, c1, ...). The caller frees it. */
char *keys_rows(const struct mapping *mapping, const struct removals *removals, const char *kind,
                int64_t from, int64_t to);

/* The last place that a list can have. */
#define LAST_PLACE ((int64_t)INT32_MAX * KEYS_PER_BLOCK)

/* An aggregate that makes a block of c0, c1, ... The caller frees it. */
char *keys_aggregate(const struct mapping *mapping);
