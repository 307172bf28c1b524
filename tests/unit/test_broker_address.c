#include "common/amqp/address.h"
#include "common/amqp/broker.h"

#include <setjmp.h>

#undef fail
#include <cmocka.h>

static void urls_are_taken_apart(void **state)
{
    (void)state;
    static const struct {
        const char *url, *user, *password, *name, *virtual_host;
    } cases[] = {
        { "amqp://mq", "guest", "guest", "mq:5672", "/" },
        { "AMQPS://u:p@mq/", "u", "p", "mq:5671", "/" },
        { "amqp://u@mq:1/%2f", "u", "", "mq:1", "/" },
        { "amqp://u:p@mq//", "u", "p", "mq:5672", "/" },
        { "amqp://u:p@mq/shop/", "u", "p", "mq:5672", "shop" },
        { "amqp://u:p@[::1]:65535/a%40b", "u", "p", "[::1]:65535", "a@b" },
        { "amqp://j%C3%B6rg:gr%c3%BCn-ü%25@mq", "jörg", "grün-ü%", "mq:5672", "/" },
        { "amqp://u:a/b#c?d:e f@g@mq/v", "u", "a/b#c?d:e f@g", "mq:5672", "v" },
        { "amqp://me@shop.example:p@mq", "me@shop.example", "p", "mq:5672", "/" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(address_free) struct address address = { 0 };
        struct error err;
        assert_true(address_parse(cases[i].url, &address, &err));
        assert_string_equal(address.user, cases[i].user);
        assert_string_equal(address.password, cases[i].password);
        assert_string_equal(address.name, cases[i].name);
        assert_string_equal(address.virtual_host, cases[i].virtual_host);
        assert_int_equal(address.tls, i == 1);
    }
}

static void bad_urls_are_explained_without_their_password(void **state)
{
    (void)state;
    static const struct {
        char *url;
        const char *fault;
    } cases[] = {
        { "u:hunter2@mq", "starts with neither" },
        { "amqp://u:hunter2", "no valid port" },
        { "amqp://u:hunter2@", "no valid host" },
        { "amqp://u:hunter2@m q", "no valid host" },
        { "amqp://u:hunter2@[::1", "no valid host" },
        { "amqp://u:hunter2@mq:", "no valid port" },
        { "amqp://u:hunter2@mq:65536", "no valid port" },
        { "amqp://u:hunter2@mq:+5", "no valid port" },
        { "amqp://u:hunter2%@mq", "%25" },
        { "amqp://u:hunter2%00@mq", "%00" },
        { "amqp://u:hunter2@mq/v@other", "%40" },
        { "amqp://mq/hunter2@other", "%40" },
        { "amqp://u:hunter2@mq/?heartbeat=5", "no ?options" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct broker_settings settings = { .urls = (char *[]){ "amqp://mq", cases[i].url }, .url_count = 2 };
        struct error err;
        assert_false(broker_settings_check(&settings, &err));
        assert_int_equal(err.kind, ERROR_CONFIG);
        assert_non_null(strstr(err.message, "address 2: "));
        assert_non_null(strstr(err.message, cases[i].fault));
        assert_null(strstr(err.message, "hunter2"));
    }
}

static void a_broker_and_a_known_queue_type_are_needed(void **state)
{
    (void)state;
    struct broker_settings settings = { .urls = (char *[]){ "amqp://mq" }, .queue_type = "stream" };
    struct error err;
    assert_false(broker_settings_check(&settings, &err));
    assert_string_equal(err.message, "no broker is configured; set broker or FEEDD_BROKER_URL");
    settings.url_count = 1;
    assert_false(broker_settings_check(&settings, &err));
    assert_string_equal(err.message, "unknown queue type \"stream\"; choose \"quorum\" or \"classic\"");
    settings.queue_type = "classic";
    assert_true(broker_settings_check(&settings, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_taken_apart),
        cmocka_unit_test(bad_urls_are_explained_without_their_password),
        cmocka_unit_test(a_broker_and_a_known_queue_type_are_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
