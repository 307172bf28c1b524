/* What the plan remembers of each record: 32 bytes, and 8 to 16 more to find it by its key. */
#pragma once

#include "common/base/buffer.h"

enum entry_state {
    ENTRY_UNKNOWN, /* to be sent; the consumer finds out whether it is new */
    ENTRY_NEW,
    ENTRY_CONTESTED,
    ENTRY_UNCHANGED,
    ENTRY_SKIPPED,
    ENTRY_SUPERSEDED,
    ENTRY_REJECTED,
    ENTRY_OPEN, /* to be converted again, once the conventions are settled */
    ENTRY_STATES,
};

/* A set of states. */
#define STATE(state) (1U << (state))
#define STATES_TO_SEND (STATE(ENTRY_UNKNOWN) | STATE(ENTRY_NEW) | STATE(ENTRY_CONTESTED))

/* Of a row's converted key, and of its other values. */
struct fingerprint {
    uint64_t key[2], values;
};

/* The seed differs with each run, so that no chance collision can last. */
struct fingerprint fingerprint_of(struct text values, size_t key_length, uint64_t seed);

struct entry {
    struct fingerprint fingerprint;
    uint64_t offset : 56; /* of its record in the spool */
    uint64_t state : 5, has_key : 1, is_broken : 1;
    uint64_t is_replaced : 1; /* a later entry has its key */
};

/* A zeroed one is empty and ready. */
struct index {
    struct entry *entries; /* by ordinal */
    size_t count;
    /* For each entry, the ordinal plus one of the last before it with its key. NULL until a key is repeated.
     */
    uint32_t *previous;
    uint32_t *slots;
    size_t slot_mask;
};

enum { INDEX_MOST_ENTRIES = INT32_MAX };

/* Makes the entries findable, and lets the last one for each key supersede the others. */
void index_build(struct index *index);

/* Notes that two entries, by their ordinals, have one key. */
void index_supersede(struct index *index, size_t earlier, size_t later);

/* Calls `found` for each of the fingerprints whose key has an entry. */
void index_match(struct index *index, const struct fingerprint *fingerprints, size_t count,
                 void (*found)(void *context, struct entry *entry, const struct fingerprint *fingerprint),
                 void *context);

bool index_has(const struct index *index, const struct fingerprint *fingerprint);

void index_forget_keys(struct index *index);
void index_free(struct index *index);
