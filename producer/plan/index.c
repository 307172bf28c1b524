#include "producer/plan/index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Slots and entries are far apart in memory, so each is fetched this many steps before its use. */
enum { AHEAD = 16 };

struct fingerprint fingerprint_of(struct text values, size_t key_length, uint64_t seed)
{
    XXH128_hash_t key = XXH3_128bits_withSeed(values.data, key_length, seed);
    return (struct fingerprint){ { key.low64, key.high64 },
                                 XXH3_64bits_withSeed(values.data + key_length, values.length - key_length,
                                                      seed) };
}

static uint32_t *first_slot(const struct index *index, const struct fingerprint *fingerprint)
{
    return &index->slots[fingerprint->key[0] & index->slot_mask];
}

/* A slot holds an ordinal plus one, or zero. */
static uint32_t *find_slot(const struct index *index, const struct fingerprint *fingerprint)
{
    for (size_t at = fingerprint->key[0];; at++) {
        uint32_t *slot = &index->slots[at & index->slot_mask];
        if (!*slot ||
            memcmp(index->entries[*slot - 1].fingerprint.key, fingerprint->key, sizeof fingerprint->key) == 0)
            return slot;
    }
}

static void prefetch_entry(const struct index *index, const struct fingerprint *fingerprint)
{
    uint32_t slot = *first_slot(index, fingerprint);
    if (slot)
        __builtin_prefetch(&index->entries[slot - 1]);
}

void index_supersede(struct index *index, size_t earlier, size_t later)
{
    struct entry *entry = &index->entries[earlier];
    /* A broken record stays a reject: its fields may have slipped, and its key may be another. */
    entry->state = entry->is_broken ? ENTRY_REJECTED : ENTRY_SUPERSEDED;
    entry->is_replaced = true;
    if (!index->previous)
        index->previous = allocate(index->count, sizeof *index->previous);
    index->previous[later] = (uint32_t)earlier + 1;
}

void index_build(struct index *index)
{
    size_t size = 2;
    while (size < 2 * index->count)
        size *= 2;
    index->slots = allocate(size, sizeof *index->slots);
    index->slot_mask = size - 1;
    for (size_t i = 0; i < index->count; i++) {
        if (i + AHEAD < index->count) {
            __builtin_prefetch(first_slot(index, &index->entries[i + AHEAD].fingerprint));
            prefetch_entry(index, &index->entries[i + AHEAD / 2].fingerprint);
        }
        if (!index->entries[i].has_key)
            continue;
        uint32_t *slot = find_slot(index, &index->entries[i].fingerprint);
        if (*slot)
            index_supersede(index, *slot - 1, i);
        *slot = (uint32_t)i + 1;
    }
}

void index_match(struct index *index, const struct fingerprint *fingerprints, size_t count,
                 void (*found)(void *, struct entry *, const struct fingerprint *), void *context)
{
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) {
            __builtin_prefetch(first_slot(index, &fingerprints[i + AHEAD]));
            prefetch_entry(index, &fingerprints[i + AHEAD / 2]);
        }
        uint32_t slot = *find_slot(index, &fingerprints[i]);
        if (slot)
            found(context, &index->entries[slot - 1], &fingerprints[i]);
    }
}

bool index_has(const struct index *index, const struct fingerprint *fingerprint)
{
    return *find_slot(index, fingerprint);
}

void index_forget_keys(struct index *index)
{
    free(TAKE(index->slots));
    free(TAKE(index->previous));
}

void index_free(struct index *index)
{
    free(index->entries);
    index_forget_keys(index);
    *index = (struct index){ 0 };
}
