#include "producer/deliver/sender.h"

#include "producer/deliver/key_ranges.h"

struct packing {
    struct sender *sender;
    struct plan *plan;
    struct chunk_header header;
    struct buffer chunk;
    enum row_hint key_ranges_hint;
};

static bool send_chunk(struct packing *packing, struct error *err)
{
    if (!packing->header.row_count)
        return true;
    packing->header.number++;
    chunk_finish(&packing->chunk, &packing->header);
    bool sent = packing->sender->send(packing->sender, &packing->header, &packing->chunk, err);
    packing->header.row_count = 0;
    return sent;
}

static void add_row(struct packing *packing, enum row_hint hint, struct text record)
{
    if (!packing->header.row_count++)
        chunk_begin(&packing->chunk);
    chunk_add(&packing->chunk, hint, record);
}

static bool pack(void *context, struct entry *entry, struct text record, struct error *err)
{
    struct packing *packing = context;
    if (plan_chunk_is_full(packing->plan, packing->header.row_count, packing->chunk.length + record.length) &&
        !send_chunk(packing, err))
        return false;
    add_row(packing,
            entry->state == ENTRY_NEW         ? ROW_NEW
            : entry->state == ENTRY_CONTESTED ? ROW_CONTESTED
                                              : ROW_UNKNOWN,
            record);
    return true;
}

static bool pack_range(void *packing, const struct text *records, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        add_row(packing, ((struct packing *)packing)->key_ranges_hint, records[i]);
    return send_chunk(packing, err);
}

static bool enter_range(void *key_ranges, struct entry *entry, struct text record, struct error *err)
{
    (void)entry;
    return key_ranges_add(key_ranges, record, err);
}

/*
 * Sends the rows in one state by key ranges, if they are many enough, and then takes that state out of
 * `*left`.
 */
static bool send_in_ranges(struct packing *packing, enum entry_state state, enum row_hint hint,
                           unsigned *left, struct error *err)
{
    CLEANUP(key_ranges_freep) struct key_ranges *key_ranges = NULL;
    if (!key_ranges_open(&key_ranges, packing->plan, state, pack_range, packing, err))
        return false;
    packing->key_ranges_hint = hint;
    *left &= key_ranges ? ~STATE(state) : ~0U;
    return !key_ranges || (plan_each(packing->plan, STATE(state), enter_range, key_ranges, err) &&
                           key_ranges_flush(key_ranges, err));
}

static bool send_all(struct packing *packing, struct error *err)
{
    unsigned left = STATES_TO_SEND;
    return send_in_ranges(packing, ENTRY_UNKNOWN, ROW_UNKNOWN, &left, err) &&
           send_in_ranges(packing, ENTRY_NEW, ROW_NEW, &left, err) &&
           plan_each(packing->plan, left, pack, packing, err) && send_chunk(packing, err);
}

bool sender_send_plan(struct sender *sender, struct plan *plan, uint32_t *chunks, struct error *err)
{
    struct packing packing = { sender, plan, .header.run = plan->request.run };
    bool carried = send_all(&packing, err) && sender->finish(sender, err);
    buffer_free(&packing.chunk);
    *chunks = packing.header.number;
    return carried;
}
