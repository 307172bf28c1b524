/* Where a plan's chunks go: to the broker, to threads of this process, or into a dry run's counts. */
#pragma once

#include "common/report/summary.h"
#include "common/write/plugin/loader.h"
#include "producer/plan/plan.h"

struct sender {
    /* May swap `chunk` for another buffer. */
    bool (*send)(struct sender *sender, const struct chunk_header *header, struct buffer *chunk,
                 struct error *err);
    /* Returns once every chunk is safe. */
    bool (*finish)(struct sender *sender, struct error *err);
    void (*release)(struct sender *sender); /* only for sender_free */
};

static inline void sender_free(struct sender *sender)
{
    sender->release(sender);
}

struct sender *sender_broker(const struct config *config, const struct plan *plan);
struct sender *sender_direct(const struct config *config, const struct plan *plan, size_t jobs,
                             struct plugins *plugins);

/* Cuts the plan's rows into chunks, sends them all, and counts them. */
MUST_CHECK bool sender_send_plan(struct sender *sender, struct plan *plan, uint32_t *chunks,
                                 struct error *err);
