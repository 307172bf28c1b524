#include "common/broker/login.h"
#include "common/broker/queue.h"

struct inspector {
    struct connection connection;
};

struct inspector *inspector_open(const struct broker_settings *settings, struct error *err)
{
    CLEANUP(inspector_closep) struct inspector *inspector = allocate(1, sizeof *inspector);
    inspector->connection.settings = settings;
    return connection_open(&inspector->connection, err) ? TAKE(inspector) : NULL;
}

const char *inspector_server(const struct inspector *inspector)
{
    return inspector->connection.link.server;
}

bool inspector_queue(struct inspector *inspector, const char *queue, struct queue_state *state,
                     struct error *err)
{
    struct connection *connection = &inspector->connection;
    if (!connection->link.in_order)
        return fail(err, ERROR_TRANSIENT, "lost the connection to the broker at %s",
                    connection->link.address.name);
    return connection_open_channel(connection, err) && queue_probe(connection, queue, state, err);
}

static bool has_id_prefix(const amqp_basic_properties_t *properties, const char *prefix)
{
    bool has_id = properties->_flags & AMQP_BASIC_MESSAGE_ID_FLAG;
    return bytes_start_with(has_id ? properties->message_id : amqp_empty_bytes, prefix);
}

/* Fetches messages until the queue is empty. Those that stay unacknowledged are not fetched twice. */
static bool acknowledge_matches(struct connection *connection, const char *queue, const char *id_prefix,
                                struct error *err)
{
    amqp_basic_get_t get = { .queue = amqp_cstring_bytes(queue) };
    amqp_basic_ack_t ack = { 0 };
    if (!connection_put_method(connection, AMQP_BASIC_GET_METHOD, &get, err))
        return false;
    for (amqp_frame_t frame; connection_expect_frame(connection, &frame, err);) {
        if (method_of(&frame) == AMQP_BASIC_GET_EMPTY_METHOD)
            return true;
        if (method_of(&frame) == AMQP_BASIC_GET_OK_METHOD)
            ack.delivery_tag = ((const amqp_basic_get_ok_t *)frame.payload.method.decoded)->delivery_tag;
        if (frame.frame_type != AMQP_FRAME_HEADER)
            continue;
        if (has_id_prefix(frame.payload.properties.decoded, id_prefix) &&
            !connection_put_method(connection, AMQP_BASIC_ACK_METHOD, &ack, err))
            return false;
        if (!connection_put_method(connection, AMQP_BASIC_GET_METHOD, &get, err))
            return false;
    }
    return false;
}

bool inspector_discard(struct inspector *inspector, const char *queue, const char *id_prefix,
                       struct error *err)
{
    struct queue_state state;
    if (!inspector_queue(inspector, queue, &state, err))
        return false;
    return !state.exists || (acknowledge_matches(&inspector->connection, queue, id_prefix, err) &&
                             connection_close_channel(&inspector->connection, err));
}

void inspector_close(struct inspector *inspector)
{
    if (inspector)
        connection_close(&inspector->connection);
    free(inspector);
}

bool inspector_pair(struct inspector *inspector, const char *queue, struct queue_state *state,
                    struct queue_state *errors, struct error *err)
{
    CLEANUP(freep) char *error_queue = string_format("%s" ERROR_QUEUE_SUFFIX, queue);
    return inspector_queue(inspector, queue, state, err) &&
           inspector_queue(inspector, error_queue, errors, err);
}
