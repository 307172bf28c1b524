#include "common/amqp/login.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

enum { CONNECT_TIMEOUT_MS = 5000, CLOSE_TIMEOUT_MS = 5000, DEFAULT_HEARTBEAT_S = 30 };

static amqp_bytes_t find_text(const amqp_table_t *table, const char *key)
{
    for (int i = 0; i < table->num_entries; i++) {
        const amqp_table_entry_t *entry = &table->entries[i];
        if (entry->key.len == strlen(key) && bytes_start_with(entry->key, key) &&
            entry->value.kind == AMQP_FIELD_KIND_UTF8)
            return entry->value.value.bytes;
    }
    return amqp_cstring_bytes("?");
}

static bool greet(struct connection *connection, struct error *err)
{
    static const char greeting[] = { 'A', 'M', 'Q', 'P', 0, 0, 9, 1 };
    struct link *link = &connection->link;
    buffer_add(&link->output, greeting, sizeof greeting);
    const amqp_connection_start_t *start = connection_expect(connection, AMQP_CONNECTION_START_METHOD, err);
    if (!start)
        return false;
    amqp_bytes_t product = find_text(&start->server_properties, "product");
    amqp_bytes_t version = find_text(&start->server_properties, "version");
    snprintf(link->server, sizeof link->server, "%.*s %.*s at %s", BYTES_SHOWN(product), BYTES_SHOWN(version),
             link->address.name);
    return memmem(start->mechanisms.bytes, start->mechanisms.len, "PLAIN", strlen("PLAIN")) ||
           fail(err, ERROR_CONFIG, "the broker at %s takes no passwords; add PLAIN to its auth_mechanisms",
                link->address.name);
}

static amqp_table_entry_t capability(const char *name)
{
    return (amqp_table_entry_t){ amqp_cstring_bytes(name),
                                 { AMQP_FIELD_KIND_BOOLEAN, .value.boolean = true } };
}

static bool identify(struct connection *connection, struct error *err)
{
    /* Without these the broker keeps quiet about a wrong password, an alarm and a deleted queue. */
    amqp_table_entry_t capabilities[] = { capability("authentication_failure_close"),
                                          capability("connection.blocked"),
                                          capability("consumer_cancel_notify") };
    amqp_table_entry_t properties[] = {
        text_entry("product", "feedd"),
        text_entry("version", FEEDD_VERSION),
        text_entry("connection_name", program_invocation_short_name),
        { amqp_cstring_bytes("capabilities"),
          { AMQP_FIELD_KIND_TABLE, .value.table = TABLE_OF(capabilities) } },
    };
    const struct address *address = &connection->link.address;
    CLEANUP(buffer_free) struct buffer credentials = { 0 };
    buffer_add_byte(&credentials, 0);
    buffer_add(&credentials, address->user, strlen(address->user) + 1);
    buffer_add_text(&credentials, text_of(address->password));
    amqp_connection_start_ok_t answer = { .client_properties = TABLE_OF(properties),
                                          .mechanism = amqp_cstring_bytes("PLAIN"),
                                          .response = { credentials.length, credentials.data },
                                          .locale = amqp_cstring_bytes("en_US") };
    return connection_put_method(connection, AMQP_CONNECTION_START_OK_METHOD, &answer, err);
}

static int64_t within_offer(int64_t wish, int64_t offer)
{
    return offer ? MIN(wish, offer) : wish;
}

static bool tune(struct connection *connection, struct error *err)
{
    struct link *link = &connection->link;
    const amqp_connection_tune_t *offer = connection_expect(connection, AMQP_CONNECTION_TUNE_METHOD, err);
    if (!offer)
        return false;
    int64_t heartbeat_s = (connection->settings->heartbeat_ms + 999) / 1000 ?: DEFAULT_HEARTBEAT_S;
    amqp_connection_tune_ok_t agreed = {
        .channel_max = 1,
        .frame_max = (uint32_t)MAX(within_offer(LARGEST_FRAME, offer->frame_max), AMQP_FRAME_MIN_SIZE),
        .heartbeat = (uint16_t)within_offer(MIN(heartbeat_s, UINT16_MAX), offer->heartbeat),
    };
    link->frame_size = agreed.frame_max;
    link->heartbeat_ms = agreed.heartbeat * 1000;
    if (amqp_tune_connection(link->decoder, agreed.channel_max, LARGEST_FRAME, 0) != AMQP_STATUS_OK)
        return fail(err, ERROR_FAILED, "out of memory");
    return connection_put_method(connection, AMQP_CONNECTION_TUNE_OK_METHOD, &agreed, err);
}

static bool log_in(struct connection *connection, struct error *err)
{
    struct link *link = &connection->link;
    const struct broker_settings *settings = connection->settings;
    if (!address_parse(settings->urls[connection->url_index], &link->address, err) ||
        !transport_open(&link->transport, &link->address, settings->ca_file,
                        connection_timeout(connection, CONNECT_TIMEOUT_MS), connection->waiter, err))
        return false;
    link->frame_size = AMQP_FRAME_MIN_SIZE;
    link->decoder = amqp_new_connection();
    if (!link->decoder)
        return fail(err, ERROR_FAILED, "out of memory");
    amqp_connection_open_t request = { .virtual_host = amqp_cstring_bytes(link->address.virtual_host) };
    link->in_order = greet(connection, err) && identify(connection, err) && tune(connection, err) &&
                     connection_call(connection, AMQP_CONNECTION_OPEN_METHOD, &request, err);
    return link->in_order && connection_open_channel(connection, err);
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

struct farewell {
    struct connection connection;
    int64_t deadline_ms;
};

/* A broker in alarm would not read the request. */
static bool farewell_tick(void *context, struct error *err)
{
    const struct farewell *farewell = context;
    return (clock_ms() < farewell->deadline_ms && !farewell->connection.link.alarm[0]) ||
           fail(err, ERROR_TRANSIENT, "the broker does not answer");
}

/* Not under the owner's waiter: the last acks must arrive even when a signal has asked to stop. */
static bool take_leave(struct link *link)
{
    struct farewell farewell = { { .waiter = { farewell_tick, &farewell }, .link = *link },
                                 clock_ms() + CLOSE_TIMEOUT_MS };
    amqp_connection_close_t request = { .reply_code = AMQP_REPLY_SUCCESS };
    struct error ignored;
    bool answered = connection_close_channel(&farewell.connection, &ignored) &&
                    connection_call(&farewell.connection, AMQP_CONNECTION_CLOSE_METHOD, &request, &ignored);
    *link = farewell.connection.link;
    return answered;
}

void connection_close(struct connection *connection)
{
    struct link *link = &connection->link;
    if (link->in_order)
        take_leave(link);
    if (link->decoder)
        amqp_destroy_connection(link->decoder);
    transport_close(&link->transport);
    address_free(&link->address);
    buffer_free(&link->input);
    buffer_free(&link->output);
    *link = (struct link){ 0 };
}

void connection_abandon(struct connection *connection)
{
    if (connection->link.address.name)
        connection->url_index = (connection->url_index + 1) % connection->settings->url_count;
    connection_close(connection);
}
