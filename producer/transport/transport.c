#include "producer/transport/transport.h"

#include "producer/transport/lanes.h"

struct packing {
    struct transport *transport;
    struct plan *plan;
    struct chunk_header header;
    struct buffer chunk;
    enum row_hint lanes_hint;
};

static bool send_chunk(struct packing *packing, struct error *err)
{
    if (!packing->header.row_count)
        return true;
    packing->header.number++;
    chunk_finish(&packing->chunk, &packing->header);
    bool sent = packing->transport->send(packing->transport, &packing->header, &packing->chunk, err);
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

static bool pack_lane(void *packing, const struct text *records, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        add_row(packing, ((struct packing *)packing)->lanes_hint, records[i]);
    return send_chunk(packing, err);
}

static bool enter_lane(void *lanes, struct entry *entry, struct text record, struct error *err)
{
    (void)entry;
    return lanes_add(lanes, record, err);
}

/* Takes the state out of `*left`, if its rows are many enough for lanes. */
static bool send_in_lanes(struct packing *packing, enum entry_state state, enum row_hint hint, unsigned *left,
                          struct error *err)
{
    CLEANUP(lanes_freep) struct lanes *lanes = NULL;
    if (!lanes_open(&lanes, packing->plan, state, pack_lane, packing, err))
        return false;
    packing->lanes_hint = hint;
    *left &= lanes ? ~STATE(state) : ~0U;
    return !lanes ||
           (plan_each(packing->plan, STATE(state), enter_lane, lanes, err) && lanes_flush(lanes, err));
}

static bool send_all(struct packing *packing, struct error *err)
{
    unsigned left = STATES_TO_SEND;
    return send_in_lanes(packing, ENTRY_UNKNOWN, ROW_UNKNOWN, &left, err) &&
           send_in_lanes(packing, ENTRY_NEW, ROW_NEW, &left, err) &&
           plan_each(packing->plan, left, pack, packing, err) && send_chunk(packing, err);
}

bool transport_carry(struct transport *transport, struct plan *plan, uint32_t *chunks, struct error *err)
{
    struct packing packing = { transport, plan, .header.run = plan->request.run };
    bool carried = send_all(&packing, err) && transport->finish(transport, err);
    buffer_free(&packing.chunk);
    *chunks = packing.header.number;
    return carried;
}
