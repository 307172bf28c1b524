#include "common/amqp/queue.h"

#include "common/amqp/login.h"

bool queue_measure(struct connection *connection, const char *queue, struct queue_state *state,
                   struct error *err)
{
    amqp_queue_declare_t request = { .queue = amqp_cstring_bytes(queue), .passive = true };
    const amqp_queue_declare_ok_t *answer =
        connection_call(connection, AMQP_QUEUE_DECLARE_METHOD, &request, err);
    if (answer)
        *state = (struct queue_state){ true, answer->message_count, answer->consumer_count };
    return answer != NULL;
}

/*
 * RabbitMQ also answers "not found" for a queue that exists, with its messages, but cannot be used just now.
 */
static bool is_out_of_reach(const char *answer)
{
    static const char *const wordings[] = { "home node '", "is stopped by supervisor", "has crashed and",
                                            "failed to perform operation" };
    for (size_t i = 0; i < COUNT_OF(wordings); i++)
        if (strstr(answer, wordings[i]))
            return true;
    return false;
}

bool queue_probe(struct connection *connection, const char *queue, struct queue_state *state,
                 struct error *err)
{
    if (queue_measure(connection, queue, state, err))
        return true;
    if (connection->link.refusal != AMQP_NOT_FOUND || is_out_of_reach(err->message))
        return false;
    *state = (struct queue_state){ .exists = false };
    return connection_open_channel(connection, err);
}

static bool create(struct connection *connection, const char *queue, struct error *err)
{
    const char *type = connection->settings->queue_type ?: "quorum";
    amqp_table_entry_t arguments[] = {
        text_entry("x-queue-type", type),
        /* RabbitMQ 4 drops a message after 20 deliveries by default, and only 4 takes -1 for "no limit". */
        { amqp_cstring_bytes("x-delivery-limit"), { AMQP_FIELD_KIND_I32, .value.i32 = INT32_MAX } },
    };
    amqp_queue_declare_t request = { .queue = amqp_cstring_bytes(queue),
                                     .durable = true,
                                     .arguments = { strcmp(type, "quorum") == 0 ? 2 : 1, arguments } };
    return connection_call(connection, AMQP_QUEUE_DECLARE_METHOD, &request, err);
}

static bool ensure(struct connection *connection, const char *queue, struct error *err)
{
    struct queue_state state;
    return queue_probe(connection, queue, &state, err) && (state.exists || create(connection, queue, err));
}

bool queue_ensure_pair(struct connection *connection, const char *queue, struct error *err)
{
    size_t longest = UINT8_MAX - strlen(ERROR_QUEUE_SUFFIX);
    if (!*queue || strlen(queue) > longest)
        return fail(err, ERROR_CONFIG, "cannot use the queue name \"%s\"; choose one of 1 to %zu bytes",
                    TEXT_SHOW(text_of(queue)), longest);
    CLEANUP(freep) char *error_queue = string_format("%s" ERROR_QUEUE_SUFFIX, queue);
    return ensure(connection, queue, err) && ensure(connection, error_queue, err);
}
