#include "tests/unit/test_broker.h"

#include <arpa/inet.h>

static struct inspector *open_at(char *url)
{
    settings.urls[0] = url;
    struct inspector *inspector = inspector_open(&settings, &err);
    free(url);
    return inspector;
}

static void a_refused_login_is_a_mistake_and_shows_no_password(void **state)
{
    (void)state;
    assert_fails(open_at(string_format("amqp://%s:hunter2@%s", broker.user, broker.name)), ERROR_CONFIG,
                 "check the user and password");
    assert_null(strstr(err.message, "hunter2"));
    assert_fails(open_at(string_format("amqp://guest:hunter2@%s", broker.name)), ERROR_CONFIG,
                 "only over loopback");
    assert_fails(open_at(string_format("%s/absent", getenv("FEEDD_TEST_BROKER_URL"))), ERROR_CONFIG,
                 "check the virtual host");
}

static void tls_needs_a_readable_ca_file(void **state)
{
    (void)state;
    settings.ca_file = "/dev/null";
    assert_fails(open_at(string_format("amqps://%s", broker.name)), ERROR_CONFIG,
                 "cannot load certificates from /dev/null");
}

static struct sockaddr_in bind_to_loopback(int fd)
{
    struct sockaddr_in bound = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    assert_int_equal(bind(fd, (struct sockaddr *)&bound, sizeof bound), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){ sizeof bound }), 0);
    return bound;
}

static void a_dead_address_is_an_outage_unless_another_works(void **state)
{
    (void)state;
    /* Bound but not listening: the port is ours, and refuses. */
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in bound = bind_to_loopback(fd);
    CLEANUP(freep) char *dead = string_format("amqp://127.0.0.1:%u", ntohs(bound.sin_port));

    char *urls[] = { dead, settings.urls[0] };
    settings.urls = urls;
    assert_fails(inspector_open(&settings, &err), ERROR_TRANSIENT, "Connection refused");
    settings.url_count = 2;
    CLEANUP(inspector_closep) struct inspector *inspector = inspector_open(&settings, &err);
    assert_succeeds(inspector);
    assert_ptr_equal(strstr(inspector_server(inspector), "RabbitMQ "), inspector_server(inspector));
    assert_non_null(strstr(inspector_server(inspector), broker.name));
    close(fd);
}

static void the_waiter_ends_a_connect_that_gets_no_answer(void **state)
{
    (void)state;
    /* With its backlog full, a listener ignores further attempts. */
    int listener = socket(AF_INET, SOCK_STREAM, 0), first = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in bound = bind_to_loopback(listener);
    assert_int_equal(listen(listener, 0), 0);
    assert_int_equal(connect(first, (struct sockaddr *)&bound, sizeof bound), 0);
    CLEANUP(freep) char *url = string_format("amqp://127.0.0.1:%u", ntohs(bound.sin_port));
    settings.urls = &url;

    int64_t deadline = clock_ms() + 200;
    CLEANUP(publisher_freep)
    struct publisher *stopped = publisher_new(&settings, QUEUE, 0, (struct waiter){ stop_at, &deadline });
    assert_fails(send_numbered(stopped, 0, 1), ERROR_STOPPED, "enough");
    assert_in_range(clock_ms() - deadline, 0, 3000);
    CLEANUP(publisher_freep) struct publisher *impatient = publisher_new(&settings, QUEUE, 1000, NO_WAITER);
    assert_fails(send_numbered(impatient, 0, 1), ERROR_FAILED, "Connection timed out");
    close(first);
    close(listener);
}

static void inspecting_creates_no_queue(void **state)
{
    (void)state;
    settings.queue_type = "classic";
    fill_queue(QUEUE, 3, 1);
    CLEANUP(inspector_closep) struct inspector *inspector = inspector_open(&settings, &err);
    struct queue_state queue;
    assert_succeeds(inspector && inspector_discard(inspector, OTHER_QUEUE, "", &err));
    assert_succeeds(inspector_queue(inspector, OTHER_QUEUE, &queue, &err));
    assert_false(queue.exists);
    assert_succeeds(inspector_queue(inspector, QUEUE, &queue, &err));
    assert_true(queue.exists);
    assert_int_equal(queue.messages, 3);
    assert_int_equal(queue.consumers, 0);
}

static void discarding_leaves_the_other_messages(void **state)
{
    (void)state;
    fill_queue(QUEUE, 12, 200000);
    CLEANUP(inspector_closep) struct inspector *inspector = inspector_open(&settings, &err);
    assert_succeeds(inspector && inspector_discard(inspector, QUEUE, "1", &err));

    CLEANUP(subscription_freep)
    struct subscription *subscription =
        subscription_new(&settings, (const char *[]){ QUEUE }, 1, 20, NO_WAITER);
    unsigned numbers = 0;
    for (bool received = true; received;) {
        int64_t timeout = __builtin_popcount(numbers) < 9 ? PATIENCE_MS : 100;
        assert_succeeds(subscription_next(subscription, timeout, &delivery, &received, &err));
        numbers |= received ? 1U << delivery.body.data[0] : 0;
    }
    assert_int_equal(numbers, 0xfff & ~(1U << 1 | 1U << 10 | 1U << 11));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BROKER_TEST(a_refused_login_is_a_mistake_and_shows_no_password),
        BROKER_TEST(tls_needs_a_readable_ca_file),
        BROKER_TEST(a_dead_address_is_an_outage_unless_another_works),
        BROKER_TEST(the_waiter_ends_a_connect_that_gets_no_answer),
        BROKER_TEST(inspecting_creates_no_queue),
        BROKER_TEST(discarding_leaves_the_other_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
