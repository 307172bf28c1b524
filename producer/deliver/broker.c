#include "producer/deliver/sender.h"

struct by_broker {
    struct sender sender;
    struct publisher *publisher;
    char *id_prefix;
};

static bool publish(struct sender *sender, const struct chunk_header *header, struct buffer *chunk,
                    struct error *err)
{
    struct by_broker *self = (struct by_broker *)sender;
    CLEANUP(freep) char *id = string_format("%s%u", self->id_prefix, header->number);
    return publisher_send(self->publisher,
                          &(struct message){ buffer_text(chunk), id, CHUNK_CONTENT_TYPE, NULL }, err);
}

static bool finish(struct sender *sender, struct error *err)
{
    return publisher_await_confirms(((struct by_broker *)sender)->publisher, err);
}

static void release(struct sender *sender)
{
    struct by_broker *self = (struct by_broker *)sender;
    publisher_free(self->publisher);
    free(self->id_prefix);
    free(self);
}

struct sender *sender_broker(const struct config *config, const struct plan *plan)
{
    const struct plan_request *request = &plan->request;
    struct by_broker *self = allocate(1, sizeof *self);
    *self = (struct by_broker){
        { publish, finish, release },
        publisher_new(&config->broker, request->resource->queue, config->give_up_ms, request->retry.waiter),
        chunk_id_prefix(request->run),
    };
    return &self->sender;
}
