/* What text and JSON columns refuse. */
#include "tests/unit/test_value.h"

static void text_says_why_it_is_refused(void **state)
{
    (void)state;
    foreach(type, "text", "varchar(13)", "char(13)", "json", "jsonb")
    {
        use_column(type);
        assert_invalid("\"it\x92s\"", "byte 0x92); set `encoding`");
        assert_int_equal(convert_text((struct text){ "\"a\0b\"", 5 }), VALUE_INVALID);
        assert_non_null(strstr(conversion.reason, "NUL"));
    }
    use_column("varchar(13)");
    assert_invalid("4006381333931ü", "is too long: 14 characters, where the column holds 13");
}

static void valid_length_ends_before_the_first_fault(void **state)
{
    (void)state;
    /* Overlong, a surrogate, past U+10FFFF, cut short, and a stray continuation byte. */
    foreach(text, "a\u00fc\xc0\xaf", "a\u00fc\xed\xa0\x80", "a\u00fc\xf4\x90\x80\x80", "a\u00fc\xe2\x82",
            "a\u00fc\x80z") assert_int_equal(text_valid_length(text_of(text)), 3);
    assert_int_equal(text_valid_length((struct text){ "ab\0c", 4 }), 2);
    assert_int_equal(text_valid_length(text_of("\u20ac\U0010ffff")), 7);
    assert_int_equal(text_valid_length((struct text){ 0 }), 0);
}

static char *repeat(const char *first, const char *second, int count)
{
    struct buffer text = { 0 };
    for (int i = 0; i < 2 * count; i++)
        buffer_add_text(&text, text_of(i < count ? first : second));
    buffer_string(&text);
    return text.data;
}

static void jsonb_says_why_it_is_refused(void **state)
{
    (void)state;
    use_column("jsonb");
    assert_invalid("\"a\\u0000b\"", "NUL");
    foreach(written, "\"\\ud83d\"", "\"\\ude00\"", "{\"\\ud83d\\u0041\": 1}")
        assert_invalid(written, "surrogate");
    CLEANUP(freep) char *deepest = repeat("[", "]", 256);
    CLEANUP(freep) char *too_deep = repeat("{\"a\":", "}", 257);
    assert_reads(deepest, deepest);
    assert_invalid(too_deep, "nested too deeply");
    CLEANUP(freep) char *exponents = repeat("[1e100000,", "1]", 20);
    assert_invalid(exponents, "out of range");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_says_why_it_is_refused),
        cmocka_unit_test(valid_length_ends_before_the_first_fault),
        cmocka_unit_test(jsonb_says_why_it_is_refused),
    };
    return cmocka_run_group_tests(tests, connect_database, disconnect_database);
}
