#include "common/amqp/login.h"
#include "common/amqp/queue.h"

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

/* A message that is being put together from its frames. */
struct fetched {
    uint64_t tag, size;
    char *id, *reason;
    struct buffer body;
};

static void fetched_free(struct fetched *fetched)
{
    free(fetched->id);
    free(fetched->reason);
    buffer_free(&fetched->body);
}

static char *reason_of(const amqp_basic_properties_t *properties)
{
    const amqp_bytes_t *reason =
        properties->_flags & AMQP_BASIC_HEADERS_FLAG ? table_text(&properties->headers, REASON_HEADER) : NULL;
    return reason ? string_format("%.*s", BYTES_SHOWN(*reason)) : NULL;
}

/* Leaves the tag at 0 if the queue is empty. Messages that stay unacknowledged are not fetched twice. */
static bool fetch(struct connection *connection, const char *queue, struct fetched *fetched,
                  struct error *err)
{
    amqp_basic_get_t get = { .queue = amqp_cstring_bytes(queue) };
    if (!connection_put_method(connection, AMQP_BASIC_GET_METHOD, &get, err))
        return false;
    fetched->size = UINT64_MAX;
    for (amqp_frame_t frame; fetched->body.length < fetched->size;) {
        if (!connection_expect_frame(connection, &frame, err))
            return false;
        if (method_of(&frame) == AMQP_BASIC_GET_EMPTY_METHOD)
            break;
        if (method_of(&frame) == AMQP_BASIC_GET_OK_METHOD)
            fetched->tag = ((const amqp_basic_get_ok_t *)frame.payload.method.decoded)->delivery_tag;
        if (frame.frame_type == AMQP_FRAME_BODY)
            buffer_add(&fetched->body, frame.payload.body_fragment.bytes, frame.payload.body_fragment.len);
        if (frame.frame_type == AMQP_FRAME_HEADER && fetched->size == UINT64_MAX) {
            const amqp_basic_properties_t *properties = frame.payload.properties.decoded;
            fetched->size = frame.payload.properties.body_size;
            fetched->reason = reason_of(properties);
            if (properties->_flags & AMQP_BASIC_MESSAGE_ID_FLAG)
                fetched->id = string_format("%.*s", BYTES_SHOWN(properties->message_id));
        }
    }
    return true;
}

bool inspector_browse(struct inspector *inspector, const char *queue, message_visitor *visit, void *context,
                      struct error *err)
{
    struct connection *connection = &inspector->connection;
    struct queue_state state;
    if (!inspector_queue(inspector, queue, &state, err))
        return false;
    while (state.exists) {
        CLEANUP(fetched_free) struct fetched fetched = { 0 };
        if (!fetch(connection, queue, &fetched, err))
            return false;
        if (!fetched.tag)
            return connection_close_channel(connection, err);
        struct message message = { buffer_text(&fetched.body), fetched.id, .reason = fetched.reason };
        amqp_basic_ack_t ack = { .delivery_tag = fetched.tag };
        bool discard = false;
        if (!visit(context, &message, &discard, err) ||
            (discard && !connection_put_method(connection, AMQP_BASIC_ACK_METHOD, &ack, err)))
            return false;
    }
    return true;
}

static bool discard_by_id(void *context, const struct message *message, bool *discard, struct error *err)
{
    (void)err;
    const char *prefix = *(const char **)context;
    *discard = strncmp(message->id ?: "", prefix, strlen(prefix)) == 0;
    return true;
}

bool inspector_discard(struct inspector *inspector, const char *queue, const char *id_prefix,
                       struct error *err)
{
    return inspector_browse(inspector, queue, discard_by_id, &id_prefix, err);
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
