/* Where a plan's chunks go: to the broker, to threads of this process, or into a dry run's counts. */
#pragma once

#include "common/ledger/summary.h"
#include "common/plugin/plugins.h"
#include "producer/plan/plan.h"

struct transport {
    /* May swap `chunk` for another buffer. */
    bool (*send)(struct transport *transport, const struct chunk_header *header, struct buffer *chunk,
                 struct error *err);
    /* Returns once every chunk is safe. */
    bool (*finish)(struct transport *transport, struct error *err);
    void (*release)(struct transport *transport);
};

static inline void transport_free(struct transport *transport)
{
    transport->release(transport);
}
DEFINE_CLEANUP(struct transport *, transport_free)

struct transport *transport_broker(const struct config *config, const struct plan *plan);
struct transport *transport_direct(const struct config *config, const struct plan *plan, size_t jobs,
                                   struct plugins *plugins);

/* Cuts the plan's rows into chunks, sends them all, and counts them. */
MUST_CHECK bool transport_carry(struct transport *transport, struct plan *plan, uint32_t *chunks,
                                struct error *err);
