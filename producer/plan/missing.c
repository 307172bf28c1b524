#include "producer/plan/plan.h"

enum { BLOCK_BYTES = 256 << 10 };

/* A block is its length and then its entries, which are each preceded by theirs. */
static bool spooled_list_flush(struct spooled_list *spooled_list, struct error *err)
{
    uint64_t length = spooled_list->pending.length;
    bool written = !length || (spool_append(&spooled_list->spool,
                                            (struct text){ (char *)&length, sizeof length }, err) &&
                               spool_append(&spooled_list->spool, buffer_text(&spooled_list->pending), err));
    spooled_list->pending.length = 0;
    return written;
}

bool spooled_list_add(struct spooled_list *spooled_list, struct text first, struct text second,
                      struct error *err)
{
    buffer_add_u32(&spooled_list->pending, (uint32_t)(first.length + second.length));
    buffer_add_text(&spooled_list->pending, first);
    buffer_add_text(&spooled_list->pending, second);
    return spooled_list->pending.length < BLOCK_BYTES || spooled_list_flush(spooled_list, err);
}

void spooled_list_free(struct spooled_list *spooled_list)
{
    spool_free(&spooled_list->spool);
    buffer_free(&spooled_list->pending);
}

struct key_search {
    struct plan *plan;
    struct index left_out;
    struct key_list keys;
};

static void key_search_free(struct key_search *search)
{
    index_free(&search->left_out);
    keys_free(&search->keys);
}

static bool spooled_list_each(struct spooled_list *spooled_list,
                              bool (*visit)(struct key_search *, struct text, struct error *),
                              struct key_search *search, struct error *err)
{
    CLEANUP(buffer_free) struct buffer block = { 0 };
    if (!spooled_list_flush(spooled_list, err))
        return false;
    for (uint64_t at = 0, length = 0; at < spooled_list->spool.size; at += sizeof length + length) {
        if (!waiter_tick(search->plan->request.retry.waiter, err) ||
            !spool_read(&spooled_list->spool, at, sizeof length, &block, err))
            return false;
        memcpy(&length, block.data, sizeof length);
        if (!spool_read(&spooled_list->spool, at + sizeof length, length, &block, err))
            return false;
        for (struct text rest = buffer_text(&block); rest.length;)
            if (!visit(search, copy_take_value(&rest), err))
                return false;
    }
    return true;
}

/*
 * Converts a record's key, and says whether it is valid. An ambiguous key may name any stored row, so that is
 * noted: it holds the removals.
 */
static bool read_key(struct key_search *search, struct text record)
{
    struct converted key = plan_convert_key(search->plan, record);
    search->plan->missing_rows.has_open_keys |= key.ambiguous;
    return key.key_valid;
}

static bool note_left_out(struct key_search *search, struct text record, struct error *err)
{
    (void)err;
    const struct plan *plan = search->plan;
    if (read_key(search, record))
        *APPEND(search->left_out.entries, search->left_out.count) =
            (struct entry){ fingerprint_of(buffer_text(&plan->values), plan->values.length, plan->seed),
                            .has_key = true };
    return true;
}

static bool note_if_missing(struct key_search *search, struct text row, struct error *err)
{
    struct missing_rows *missing_rows = &search->plan->missing_rows;
    struct fingerprint fingerprint;
    memcpy(fingerprint.key, row.data, sizeof fingerprint.key);
    if (index_has(&search->plan->index, &fingerprint) || index_has(&search->left_out, &fingerprint))
        return true;
    missing_rows->missing_count++;
    return spooled_list_add(
        &missing_rows->missing,
        (struct text){ row.data + sizeof fingerprint.key, row.length - sizeof fingerprint.key },
        text_of(NULL), err);
}

bool missing_rows_find(struct plan *plan, struct spooled_list *removable, struct error *err)
{
    CLEANUP(key_search_free) struct key_search search = { .plan = plan };
    if (!spooled_list_each(&plan->missing_rows.left_out, note_left_out, &search, err))
        return false;
    index_build(&search.left_out);
    return plan->missing_rows.is_listed = spooled_list_each(removable, note_if_missing, &search, err);
}

bool missing_rows_is_possible(const struct plan *plan)
{
    return plan->removes && (!plan->missing_rows.is_listed || plan->missing_rows.missing_count);
}

static bool store_key(struct key_search *search, struct text key, struct error *err)
{
    return keys_add(&search->keys, key, err);
}

static bool store_key_of(struct key_search *search, struct text record, struct error *err)
{
    return !read_key(search, record) || store_key(search, buffer_text(&search->plan->values), err);
}

static bool store_key_of_entry(void *search, struct entry *entry, struct text record, struct error *err)
{
    (void)entry;
    return store_key_of(search, record, err);
}

bool missing_rows_store(struct plan *plan, struct removals *removals, struct error *err)
{
    struct missing_rows *missing_rows = &plan->missing_rows;
    removals->run = plan->request.run.number;
    removals->is_dry_run = plan->request.is_dry_run;
    CLEANUP(key_search_free)
    struct key_search search = { plan,
                                 .keys = { plan->request.db, plan->mapping, removals,
                                           .kind = missing_rows->is_listed ? KEYS_MISSING : KEYS_PRESENT } };
    PIECE session = mapping_session_sql(plan->mapping);
    if (!db_done(db_script(plan->request.db, err, "%s" SQL_PLAIN_STYLES, session)) ||
        !(missing_rows->is_listed
              ? spooled_list_each(&missing_rows->missing, store_key, &search, err)
              : plan_each(plan, ~STATE(ENTRY_SUPERSEDED), store_key_of_entry, &search, err) &&
                    spooled_list_each(&missing_rows->left_out, store_key_of, &search, err)) ||
        !keys_flush(&search.keys, err))
        return false;
    removals->has_keyless_rejects |= missing_rows->has_open_keys;
    removals->is_listed = missing_rows->is_listed;
    removals->owned = missing_rows->owned;
    removals->missing = missing_rows->missing_count;
    removals->blocks = missing_rows->is_listed ? search.keys.blocks : 0;
    return true;
}

void missing_rows_free(struct missing_rows *missing_rows)
{
    spooled_list_free(&missing_rows->left_out);
    spooled_list_free(&missing_rows->missing);
    *missing_rows = (struct missing_rows){ 0 };
}
