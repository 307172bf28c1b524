/* What text and JSON columns refuse. */
#include "tests/unit/test_value.h"

#include <unistr.h>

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

/* Four bytes from the edges of UTF-8's ranges, anywhere in a text. Two libraries must agree on them. */
static void valid_length_agrees_with_libunistring(void **state)
{
    (void)state;
    static const uint8_t edges[] = { 0,    'a',  0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1,
                                     0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff };
    size_t count = COUNT_OF(edges);
    srand48(1);
    for (size_t choice = 0; choice < count * count * count * count * 4; choice++) {
        size_t length = 4 + (size_t)lrand48() % 66, place = (size_t)lrand48() % (length - 3);
        CLEANUP(freep) uint8_t *bytes = memset(allocate(length, 1), 'x', length);
        for (size_t i = 0, rest = choice; i < 4; i++, rest /= count)
            bytes[place + i] = edges[rest % count];
        size_t expected = 0;
        for (int size; (size = u8_mblen(bytes + expected, length - expected)) > 0;)
            expected += (size_t)size;
        assert_int_equal(text_valid_length((struct text){ (char *)bytes, length }), expected);
    }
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
        cmocka_unit_test(valid_length_agrees_with_libunistring),
        cmocka_unit_test(jsonb_says_why_it_is_refused),
    };
    return cmocka_run_group_tests(tests, connect_database, disconnect_database);
}
