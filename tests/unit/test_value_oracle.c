/*
 * On edge cases and on random values in machine form, a codec and PostgreSQL must both refuse or give the
 * same bytes, and the codec must read back what PostgreSQL prints. $FEEDD_TEST_ROUNDS asks for a longer run.
 */
#include "tests/unit/test_value.h"

static long rounds = 200;
static struct buffer sample;

static int below(int limit)
{
    return (int)(lrand48() % limit);
}

#define PICK(...) ((const char *[]){ __VA_ARGS__ })[below(COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

static void add(const char *string)
{
    buffer_add_text(&sample, text_of(string));
}

static void assert_agrees(const char *text)
{
    CLEANUP(PQclearp) PGresult *stored = store(text);
    if (PQntuples(stored) == 1) {
        assert_converts_to(text, stored);
        assert_converts_to(PQgetvalue(stored, 0, 1), stored);
    } else if (convert_text(text_of(text)) == VALUE_OK) {
        fail_msg("%s: \"%s\" is accepted, but %s", column_type, text, PQerrorMessage(database));
    }
}

static void assert_agrees_on_random(void (*generate)(void))
{
    for (long i = 0; i < rounds; i++) {
        sample.length = 0;
        generate();
        assert_agrees(buffer_string(&sample));
    }
    buffer_free(&sample);
}

/* Runs of one digit find the carries and the ties. */
static void add_digits(int count)
{
    const char *alphabet = PICK("0123456789", "0123456789", "9", "0", "05", "49");
    for (int i = 0; i < count; i++)
        buffer_add_byte(&sample, (uint8_t)alphabet[below((int)strlen(alphabet))]);
}

static void add_integer(void)
{
    add(PICK("", "", "-", "+"));
    add_digits(1 + below(1 + below(21)));
}

static void add_decimal(void)
{
    add_integer();
    if (below(4)) {
        add(".");
        add_digits(1 + below(1 + below(20)));
    }
    if (!below(4))
        buffer_printf(&sample, "%s%d", PICK("e", "E+", "e-"), below(below(4) ? 25 : 330));
}

static void add_time(void)
{
    buffer_printf(&sample, "%02d:%02d:%02d", below(25), below(61), below(62));
    if (below(2)) {
        add(".");
        add_digits(1 + below(9));
    }
}

static void add_day(void)
{
    int year = below(2) ? 1890 + below(200) : below(below(4) ? 5000 : 300000);
    buffer_printf(&sample, "%04d-%02d-%02d", year, 1 + below(12), 1 + below(31));
}

static void add_date(void)
{
    add_day();
    add(below(5) ? "" : " BC");
}

static void add_timestamp(void)
{
    add_day();
    add(PICK(" ", "T"));
    add_time();
    if (strstr(column_type, "tz"))
        add(PICK("", "Z", "+01", "-0330", "+05:30:15", "-15:59"));
    add(below(5) ? "" : " BC");
}

/* In the afternoon, when clocks are left alone. */
static void add_local_time(void)
{
    int year = below(4) ? 1970 + below(80) : 1800 + below(2000);
    buffer_printf(&sample, "%d-%02d-%02d 15:30", year, 1 + below(12), 1 + below(28));
}

static void add_characters(void)
{
    for (int count = below(9); count; count--)
        add(PICK("a", " ", " ", "ü", "€", "😀", "\t"));
}

static void add_json_string(void)
{
    add("\"");
    for (int count = below(4); count; count--)
        add(PICK("a", "a", "b", "é", "\\u00e9", "\\u0061", "\\ud83d\\ude00", "\\uDBFF\\uDFFF", "\\n", "\\b",
                 "\\/", "\\\\", "\\\"", "\\u001F", "\x7f", "[", "\\\\u0000"));
    add("\"");
}

static void add_json(void)
{
    int kind = below(sample.length < 150 ? 6 : 3);
    add(PICK("", "", " ", "\r\n\t"));
    if (kind == 0) {
        add(PICK("null", "true", "false", "0", "-0", "-0.00", "0e5", "1.50e1", "12E-5", "1.234"));
    } else if (kind == 1) {
        add_json_string();
    } else if (kind == 2) {
        add(PICK("1", "-7"));
        buffer_printf(&sample, "%d.%de%d", below(100), below(1000), below(20) - 10);
    } else {
        add(kind == 3 ? "[" : "{");
        for (int count = below(5); count; count--) {
            if (kind != 3) {
                add_json_string();
                add(":");
            }
            add_json();
            add(count > 1 ? "," : "");
        }
        add(kind == 3 ? "]" : "}");
    }
}

static void add_damaged_json(void)
{
    add_json();
    char *victim = &sample.data[below((int)sample.length)];
    if (*victim > 0)
        *victim = *PICK("\"", ",", ":", "]", "}", "\\", " ", "\f", "-", ".", "0", "x");
}

static void integers(void **state)
{
    (void)state;
    foreach(type, "smallint", "integer", "bigint")
    {
        use_column(type);
        foreach(text, "32767", "32768", "-32768", "-32769", "2147483647", "2147483648", "-2147483648",
                "-2147483649", "9223372036854775807", "-9223372036854775808") assert_agrees(text);
        assert_agrees_on_random(add_integer);
    }
}

static void numerics(void **state)
{
    (void)state;
    foreach(type, "numeric", "numeric(10,2)", "numeric(8,3)", "numeric(4,4)", "numeric(5)", "numeric(38,9)",
            "numeric(5,-2)", "numeric(3,5)")
    {
        if (PQserverVersion(database) < 150000 && (strchr(type, '-') || strstr(type, "3,5")))
            continue;
        use_column(type);
        spell(".", NULL, NULL);
        foreach(text, "0", "-0.00", "0e9", "-0.004", "0.005", "99999999.995", "9999.99995", "0.99995", "50",
                "5.", ".5", "1e131072") assert_agrees(text);
        assert_agrees_on_random(add_decimal);
    }
    use_column("numeric");
    foreach(text, "1e131071", "1e-16383", "1e-16384") assert_agrees(text);
}

static void floats(void **state)
{
    (void)state;
    CLEANUP(freep) char *just_past_a_tie = string_format("9007199254740993.%0900d", 1);
    foreach(type, "real", "double precision")
    {
        use_column(type);
        spell(".", NULL, NULL);
        foreach(text, "NaN", "Infinity", "-inf", "-0", "1e+20", "1e-45", "1e-46", "5e-324", "2e-324",
                "3.4028235e38", "3.4028236e38", "1.7976931348623157e308", "1.8e308", "16777217",
                "9007199254740993", just_past_a_tie) assert_agrees(text);
        assert_agrees_on_random(add_decimal);
    }
}

static void dates_and_times(void **state)
{
    (void)state;
    use_column("date");
    foreach(text, "infinity", "-infinity", "4714-11-24 BC", "4714-11-23 BC", "5874897-12-31", "5874898-01-01",
            "0001-02-29 BC", "2000-02-29", "2100-02-29") assert_agrees(text);
    assert_agrees_on_random(add_date);
    foreach(type, "time", "time(0)", "time(3)")
    {
        use_column(type);
        foreach(text, "24:00:00", "24:00:00.000001", "23:59:59.9999999", "23:59:60", "00:00:00.0000005")
            assert_agrees(text);
        assert_agrees_on_random(add_time);
    }
    foreach(type, "timestamp", "timestamp(0)", "timestamptz", "timestamptz(2)")
    {
        use_column(type);
        foreach(text, "infinity", "-infinity", "4714-11-24 00:00 BC", "4714-11-23 23:59:59 BC",
                "294276-12-31 23:59:59", "294277-01-01", "5874897-01-01", "1999-12-31 23:59:59.5",
                "2024-01-31 24:00") assert_agrees(text);
        assert_agrees_on_random(add_timestamp);
    }
}

static void time_zones(void **state)
{
    (void)state;
    use_column("timestamptz");
    foreach(timezone, "Europe/Berlin", "Europe/Dublin", "America/New_York", "Australia/Lord_Howe",
            "Asia/Kolkata", "America/Mexico_City", "Africa/Cairo", "America/Nuuk")
    {
        spell(NULL, NULL, timezone);
        assert_agrees_on_random(add_local_time);
    }
}

static void characters(void **state)
{
    (void)state;
    foreach(type, "text", "varchar", "varchar(4)", "bpchar", "char", "char(4)")
    {
        use_column(type);
        assert_agrees_on_random(add_characters);
    }
}

static void uuids(void **state)
{
    (void)state;
    use_column("uuid");
    foreach(text, "0f8fad5b-d9cb-469f-a165-70867728950e", "{0F8FAD5BD9CB469FA16570867728950E}",
            "0f8f-ad5b-d9cb-469f-a165-7086-7728-950e", "0f8fad5b-d9cb-469f-a165-70867728950",
            "0f8fad5b-d9cb-469f-a165-70867728950e-", "{0f8fad5b-d9cb-469f-a165-70867728950e",
            "0f-8fad5bd9cb469fa16570867728950e", "0g8fad5b-d9cb-469f-a165-70867728950e") assert_agrees(text);
}

static void json_documents(void **state)
{
    (void)state;
    foreach(type, "json", "jsonb")
    {
        use_column(type);
        foreach(text, "1 \"open", "1 2", "1 tr", "[1,]", "01", "1.", "\f1", "\"\t\"", "\"\\u0000\"",
                "\"\\ud83d\"", "\"\\u12\"", "1e131071", "1e131072", "1e-16383", "1e-16384", "{\"\":1,\"\":2}",
                "/**/1") assert_agrees(text);
        assert_agrees_on_random(add_json);
        assert_agrees_on_random(add_damaged_json);
    }
}

static void array_types(void **state)
{
    (void)state;
    CLEANUP(PQclearp) PGresult *types = query("SELECT oid, typarray FROM pg_type");
    int known = 0;
    for (int i = 0; i < PQntuples(types); i++) {
        const struct codec *found = codec_for((uint32_t)strtoul(PQgetvalue(types, i, 0), NULL, 10));
        if (found)
            assert_int_equal(found->array_oid, strtoul(PQgetvalue(types, i, 1), NULL, 10));
        known += found != NULL;
    }
    assert_int_equal(known, 17);
}

int main(void)
{
    const char *asked = getenv("FEEDD_TEST_ROUNDS");
    if (asked)
        rounds = strtol(asked, NULL, 10);
    srand48(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers),        cmocka_unit_test(numerics),       cmocka_unit_test(floats),
        cmocka_unit_test(dates_and_times), cmocka_unit_test(time_zones),     cmocka_unit_test(characters),
        cmocka_unit_test(uuids),           cmocka_unit_test(json_documents), cmocka_unit_test(array_types),
    };
    return cmocka_run_group_tests(tests, connect_database, disconnect_database);
}
