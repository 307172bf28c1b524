#include "common/amqp/login.h"

#include "common/amqp/handshake.h"

#include <stdio.h>
#include <sys/param.h>

enum { CONNECT_TIMEOUT_MS = 5000, LOGIN_TIMEOUT_MS = 10000, CLOSE_TIMEOUT_MS = 5000 };

static amqp_bytes_t server_property(const struct link *link, const char *key)
{
    const amqp_bytes_t *text = table_text(amqp_get_server_properties(link->state), key);
    return text ? *text : amqp_cstring_bytes("?");
}

static bool log_in(struct connection *connection, struct error *err)
{
    struct link *link = &connection->link;
    const struct broker_settings *settings = connection->settings;
    const char *url = settings->urls[connection->url_index];
    int64_t login_ms = MIN(LOGIN_TIMEOUT_MS, longest_silence_ms(settings->heartbeat_ms ?: LOGIN_TIMEOUT_MS));
    struct handshake_limits limits = { connection_timeout(connection, CONNECT_TIMEOUT_MS),
                                       connection_timeout(connection, login_ms) };
    if (!address_parse(url, &link->address, err))
        return false;
    amqp_connection_state_t state = handshake_run(url, settings, limits, connection->waiter, err);
    if (!state)
        return false;
    connection_adopt(connection, state);
    amqp_bytes_t product = server_property(link, "product"), version = server_property(link, "version");
    snprintf(link->server, sizeof link->server, "%.*s %.*s at %s", BYTES_SHOWN(product), BYTES_SHOWN(version),
             link->address.name);
    return link->in_order ? connection_open_channel(connection, err)
                          : fail(err, ERROR_FAILED, "out of memory");
}

bool connection_open(struct connection *connection, struct error *err)
{
    if (!broker_settings_check(connection->settings, err))
        return false;
    CLEANUP(buffer_free) struct buffer causes = { 0 };
    enum error_kind kind = ERROR_TRANSIENT;
    for (size_t tried = 0; tried < connection->settings->url_count; tried++) {
        if (log_in(connection, err))
            return true;
        connection_abandon(connection);
        if (err->kind == ERROR_CONFIG)
            kind = ERROR_CONFIG;
        else if (err->kind != ERROR_TRANSIENT)
            return false;
        buffer_list(&causes, "; ", "%s", err->message);
    }
    return fail(err, kind, "%s", buffer_string(&causes));
}

bool connection_open_channel(struct connection *connection, struct error *err)
{
    struct link *link = &connection->link;
    if (!link->channel_open) {
        link->refusal = 0;
        link->channel_open =
            connection_call(connection, AMQP_CHANNEL_OPEN_METHOD, &(amqp_channel_open_t){ 0 }, err);
    }
    return link->channel_open;
}

bool connection_close_channel(struct connection *connection, struct error *err)
{
    if (!connection->link.channel_open)
        return true;
    connection->link.channel_open = false;
    amqp_channel_close_t request = { .reply_code = AMQP_REPLY_SUCCESS };
    return connection_call(connection, AMQP_CHANNEL_CLOSE_METHOD, &request, err);
}

/* During an alarm the broker would not read the request to close. */
static bool fail_on_alarm(void *context, struct error *err)
{
    const struct link *link = context;
    return !link->alarm[0] || fail(err, ERROR_TRANSIENT, "the broker does not answer");
}

/* The owner's waiter is left out, because the last acks must arrive even after a signal has asked to stop. */
static bool close_politely(const struct link *link)
{
    struct connection closing = { .waiter = { fail_on_alarm, &closing.link },
                                  .give_up_at_ms = clock_ms() + CLOSE_TIMEOUT_MS,
                                  .link = *link };
    amqp_connection_close_t request = { .reply_code = AMQP_REPLY_SUCCESS };
    struct error ignored;
    return connection_close_channel(&closing, &ignored) &&
           connection_call(&closing, AMQP_CONNECTION_CLOSE_METHOD, &request, &ignored);
}

void connection_close(struct connection *connection)
{
    struct link *link = &connection->link;
    if (link->in_order)
        close_politely(link);
    amqp_destroy_connection(link->state);
    address_free(&link->address);
    *link = (struct link){ 0 };
}

void connection_abandon(struct connection *connection)
{
    if (connection->link.address.name)
        connection->url_index = (connection->url_index + 1) % connection->settings->url_count;
    connection_close(connection);
}
