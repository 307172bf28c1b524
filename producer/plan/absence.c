#include "producer/plan/plan.h"

enum { BLOCK_BYTES = 256 << 10 };

/* A block is its length and then its entries, which are each preceded by theirs. */
static bool pile_flush(struct pile *pile, struct error *err)
{
    uint64_t length = pile->pending.length;
    bool written =
        !length || (spool_append(&pile->spool, (struct text){ (char *)&length, sizeof length }, err) &&
                    spool_append(&pile->spool, buffer_text(&pile->pending), err));
    pile->pending.length = 0;
    return written;
}

bool pile_add(struct pile *pile, struct text first, struct text second, struct error *err)
{
    buffer_add_u32(&pile->pending, (uint32_t)(first.length + second.length));
    buffer_add_text(&pile->pending, first);
    buffer_add_text(&pile->pending, second);
    return pile->pending.length < BLOCK_BYTES || pile_flush(pile, err);
}

void pile_free(struct pile *pile)
{
    spool_free(&pile->spool);
    buffer_free(&pile->pending);
}

struct search {
    struct plan *plan;
    struct index left_out;
    struct key_list keys;
    struct buffer values;
};

static void search_free(struct search *search)
{
    index_free(&search->left_out);
    keys_free(&search->keys);
    buffer_free(&search->values);
}

static bool pile_each(struct pile *pile, bool (*visit)(struct search *, struct text, struct error *),
                      struct search *search, struct error *err)
{
    CLEANUP(buffer_free) struct buffer block = { 0 };
    if (!pile_flush(pile, err))
        return false;
    for (uint64_t at = 0, length = 0; at < pile->spool.size; at += sizeof length + length) {
        if (!waiter_tick(search->plan->request.retry.waiter, err) ||
            !spool_read(&pile->spool, at, sizeof length, &block, err))
            return false;
        memcpy(&length, block.data, sizeof length);
        if (!spool_read(&pile->spool, at + sizeof length, length, &block, err))
            return false;
        for (struct text rest = buffer_text(&block); rest.length;)
            if (!visit(search, copy_take_value(&rest), err))
                return false;
    }
    return true;
}

/* A key with two readings surely names a stored row, though it is not known which. */
static bool read_key(struct search *search, struct text record)
{
    struct converted key = plan_convert_key(search->plan, record, &search->values);
    search->plan->absence.has_open_keys |= key.ambiguous;
    return key.key_valid;
}

static bool note_left_out(struct search *search, struct text record, struct error *err)
{
    (void)err;
    if (read_key(search, record))
        *APPEND(search->left_out.entries, search->left_out.count) =
            (struct entry){ fingerprint_of(buffer_text(&search->values), search->values.length,
                                           search->plan->seed),
                            .has_key = true };
    return true;
}

static bool note_if_missing(struct search *search, struct text row, struct error *err)
{
    struct absence *absence = &search->plan->absence;
    struct fingerprint fingerprint;
    memcpy(fingerprint.key, row.data, sizeof fingerprint.key);
    if (index_has(&search->plan->index, &fingerprint) || index_has(&search->left_out, &fingerprint))
        return true;
    absence->missing_count++;
    return pile_add(&absence->missing,
                    (struct text){ row.data + sizeof fingerprint.key, row.length - sizeof fingerprint.key },
                    text_of(NULL), err);
}

bool absence_find(struct plan *plan, struct pile *removable, struct error *err)
{
    CLEANUP(search_free) struct search search = { .plan = plan };
    if (!pile_each(&plan->absence.left_out, note_left_out, &search, err))
        return false;
    index_build(&search.left_out);
    return plan->absence.is_listed = pile_each(removable, note_if_missing, &search, err);
}

bool absence_is_possible(const struct plan *plan)
{
    return plan->removes && (!plan->absence.is_listed || plan->absence.missing_count);
}

static bool store_key(struct search *search, struct text key, struct error *err)
{
    return keys_add(&search->keys, key, err);
}

static bool store_key_of(struct search *search, struct text record, struct error *err)
{
    return !read_key(search, record) || store_key(search, buffer_text(&search->values), err);
}

static bool store_key_of_entry(void *search, struct entry *entry, struct text record, struct error *err)
{
    (void)entry;
    return store_key_of(search, record, err);
}

bool absence_store(struct plan *plan, struct removals *removals, struct error *err)
{
    struct absence *absence = &plan->absence;
    CLEANUP(search_free)
    struct search search = {
        plan, .keys = { plan->request.db, absence->is_listed ? plan->mapping->stored : plan->mapping,
                        plan->request.run.number, .kind = absence->is_listed ? KEYS_MISSING : KEYS_PRESENT }
    };
    PIECE session = mapping_session_sql(plan->mapping);
    if (!db_done(db_script(plan->request.db, err, "%s" SQL_PLAIN_STYLES, session)) ||
        !(absence->is_listed ? pile_each(&absence->missing, store_key, &search, err)
                             : plan_each(plan, ~STATE(ENTRY_SUPERSEDED), store_key_of_entry, &search, err) &&
                                   pile_each(&absence->left_out, store_key_of, &search, err)) ||
        !keys_flush(&search.keys, err))
        return false;
    removals->has_keyless_rejects |= absence->has_open_keys;
    removals->is_listed = absence->is_listed;
    removals->owned = absence->owned;
    removals->missing = absence->missing_count;
    removals->blocks = absence->is_listed ? search.keys.blocks : 0;
    return true;
}

void absence_free(struct absence *absence)
{
    pile_free(&absence->left_out);
    pile_free(&absence->missing);
    *absence = (struct absence){ 0 };
}
