#include "producer/transport/transport.h"

struct packing {
    struct transport *transport;
    int64_t most_rows;
    struct chunk_header header;
    struct buffer chunk;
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

static bool pack(void *context, struct entry *entry, struct text record, struct error *err)
{
    struct packing *packing = context;
    bool full = packing->header.row_count == packing->most_rows ||
                packing->chunk.length + record.length >= CHUNK_TARGET_BYTES;
    if (full && !send_chunk(packing, err))
        return false;
    if (!packing->header.row_count++)
        chunk_begin(&packing->chunk);
    chunk_add(&packing->chunk,
              entry->state == ENTRY_NEW         ? ROW_NEW
              : entry->state == ENTRY_CONTESTED ? ROW_CONTESTED
                                                : ROW_UNKNOWN,
              record);
    return true;
}

bool transport_carry(struct transport *transport, struct plan *plan, uint32_t *chunks, struct error *err)
{
    struct packing packing = { transport, plan->request.resource->chunk_size,
                               .header.run = plan->request.run };
    bool carried = plan_each(plan, STATES_TO_SEND, pack, &packing, err) && send_chunk(&packing, err) &&
                   transport->finish(transport, err);
    buffer_free(&packing.chunk);
    *chunks = packing.header.number;
    return carried;
}
