#include "common/read/source/url.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_default_port_may_be_written_out(void **state)
{
    (void)state;
    assert_true(url_shares_server("https://shop.example/a", "https://shop.example:443/b"));
    assert_true(url_shares_server("http://shop.example:80/a", "http://shop.example/b"));
    assert_true(url_shares_server("http://shop.example/a", "https://shop.example:443/b"));
    assert_false(url_shares_server("https://shop.example/a", "https://shop.example:80/b"));
    assert_false(url_shares_server("https://shop.example/a", "http://shop.example:443/b"));
    assert_false(url_shares_server("https://shop.example/a", "https://other.example:443/b"));
    struct strings allowed = { (char *[]){ "https://shop.example/feeds/" }, 1 };
    assert_true(url_is_under("https://shop.example:443/feeds/a.csv", &allowed));
    assert_false(url_is_under("https://shop.example:444/feeds/a.csv", &allowed));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_default_port_may_be_written_out) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
