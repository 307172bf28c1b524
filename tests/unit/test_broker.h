/* For tests against a real broker. rabbitmq-c's own client prepares the queues and checks the results. */
#pragma once

#include "common/amqp/address.h"
#include "common/amqp/broker.h"
#include "common/amqp/protocol.h"

#include <setjmp.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

enum { MEGABYTE = 1 << 20, PATIENCE_MS = 30000, WITNESS_CHANNEL = 1 };

#define NO_WAITER ((struct waiter){ 0 })
#define BROKER_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_open, fixture_close)

#define assert_succeeds(call)            \
    do {                                 \
        if (!(call))                     \
            fail_msg("%s", err.message); \
    } while (0)

#define assert_fails(call, expected_kind, words)                 \
    do {                                                         \
        assert_false(call);                                      \
        if (!strstr(err.message, words))                         \
            fail_msg("\"%s\" lacks \"%s\"", err.message, words); \
        assert_int_equal(err.kind, expected_kind);               \
    } while (0)

static struct error err;
static struct broker_settings settings;
static struct address broker;
static amqp_connection_state_t witness;
static struct delivery delivery;

/* Two queues that no other test knows, each followed by its ".error" queue. */
static char *queue_names[4];
#define QUEUE (queue_names[0])
#define ERROR_QUEUE (queue_names[1])
#define OTHER_QUEUE (queue_names[2])

static inline int fixture_open(void **state)
{
    (void)state;
    static char *url;
    url = getenv("FEEDD_TEST_BROKER_URL");
    if (!url)
        fail_msg("%s", "FEEDD_TEST_BROKER_URL is not set; run \"make test\"");
    settings = (struct broker_settings){
        .urls = &url, .url_count = 1, .queue_type = "quorum", .heartbeat_ms = 30000
    };
    assert_succeeds(address_parse(url, &broker, &err));
    witness = amqp_new_connection();
    assert_int_equal(amqp_socket_open(amqp_tcp_socket_new(witness), broker.host, (int)broker.port), 0);
    amqp_login(witness, broker.virtual_host, 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN,
               broker.user, broker.password);
    assert_non_null(amqp_channel_open(witness, WITNESS_CHANNEL));
    for (size_t i = 0; i < COUNT_OF(queue_names); i += 2) {
        queue_names[i] = string_format("test.%08x%08x", arc4random(), arc4random());
        queue_names[i + 1] = string_format("%s.error", queue_names[i]);
    }
    return 0;
}

static inline void delete_queue(const char *queue)
{
    assert_non_null(amqp_queue_delete(witness, WITNESS_CHANNEL, amqp_cstring_bytes(queue), false, false));
}

static inline int fixture_close(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(queue_names); i++) {
        delete_queue(queue_names[i]);
        free(queue_names[i]);
    }
    amqp_connection_close(witness, AMQP_REPLY_SUCCESS);
    amqp_destroy_connection(witness);
    address_free(&broker);
    buffer_free(&delivery.body);
    return 0;
}

/* Fails if the queue exists with other arguments. */
static inline void declare_queue(const char *queue, amqp_table_t arguments)
{
    assert_non_null(amqp_queue_declare(witness, WITNESS_CHANNEL, amqp_cstring_bytes(queue), false, true,
                                       false, false, arguments));
}

/* A body of `size` bytes that depends on `number` and on each byte's place. */
static inline char *make_body(unsigned number, size_t size)
{
    char *body = allocate(size, 1);
    for (size_t i = 0; i < size; i++)
        body[i] = (char)(number + i % 251);
    return body;
}

static inline void assert_body(const void *data, size_t length, unsigned number, size_t size)
{
    CLEANUP(freep) char *expected = make_body(number, size);
    assert_int_equal(length, size);
    assert_true(!size || (data && memcmp(data, expected, size) == 0));
}

static inline bool send_numbered(struct publisher *publisher, unsigned number, size_t size)
{
    CLEANUP(freep) char *body = make_body(number, size);
    CLEANUP(freep) char *id = string_format("%u", number);
    return publisher_send(publisher, &(struct message){ .body = { body, size }, .id = id }, &err);
}

/* A waiter's tick that fails from `deadline` on. */
static inline bool stop_at(void *deadline, struct error *out)
{
    error_set(out, ERROR_STOPPED, "enough");
    return clock_ms() < *(int64_t *)deadline;
}

/* Publishes the messages numbered from 0. */
static inline void fill_queue(const char *queue, unsigned count, size_t size)
{
    CLEANUP(publisher_freep)
    struct publisher *publisher = publisher_new(&settings, queue, PATIENCE_MS, NO_WAITER);
    for (unsigned i = 0; i < count; i++)
        assert_succeeds(send_numbered(publisher, i, size));
    assert_succeeds(publisher_await_confirms(publisher, &err));
}

/* Takes the queue's first message, if it has one. */
static inline bool fetch(const char *queue, amqp_message_t *message)
{
    amqp_maybe_release_buffers(witness);
    amqp_rpc_reply_t reply = amqp_basic_get(witness, WITNESS_CHANNEL, amqp_cstring_bytes(queue), true);
    assert_int_equal(reply.reply_type, AMQP_RESPONSE_NORMAL);
    if (reply.reply.id == AMQP_BASIC_GET_EMPTY_METHOD)
        return false;
    assert_int_equal(amqp_read_message(witness, WITNESS_CHANNEL, message, 0).reply_type,
                     AMQP_RESPONSE_NORMAL);
    return true;
}

static inline void assert_next_in(const char *queue, unsigned number, size_t size)
{
    amqp_message_t message = { 0 };
    assert_true(fetch(queue, &message));
    assert_body(message.body.bytes, message.body.len, number, size);
    amqp_destroy_message(&message);
}

static inline void assert_empty(const char *queue)
{
    assert_false(fetch(queue, &(amqp_message_t){ 0 }));
}
