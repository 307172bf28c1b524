#include "producer/transport/transport.h"

struct by_broker {
    struct transport transport;
    struct publisher *publisher;
    char *id_prefix;
};

static bool publish(struct transport *transport, const struct chunk_header *header, struct buffer *chunk,
                    struct error *err)
{
    struct by_broker *self = (struct by_broker *)transport;
    CLEANUP(freep) char *id = string_format("%s%u", self->id_prefix, header->number);
    return publisher_send(self->publisher,
                          &(struct message){ buffer_text(chunk), id, CHUNK_CONTENT_TYPE, NULL }, err);
}

static bool finish(struct transport *transport, struct error *err)
{
    return publisher_await_confirms(((struct by_broker *)transport)->publisher, err);
}

static void release(struct transport *transport)
{
    struct by_broker *self = (struct by_broker *)transport;
    publisher_free(self->publisher);
    free(self->id_prefix);
    free(self);
}

struct transport *transport_broker(const struct config *config, const struct plan *plan)
{
    const struct plan_request *request = &plan->request;
    struct by_broker *self = allocate(1, sizeof *self);
    *self = (struct by_broker){
        { publish, finish, release },
        publisher_new(&config->broker, request->resource->queue, config->give_up_ms, request->retry.waiter),
        chunk_id_prefix(request->run),
    };
    return &self->transport;
}
