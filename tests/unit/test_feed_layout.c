/* The settings that override what is found in CSV, and the rows that are no records. */
#include "tests/unit/test_feed.h"

#define WITH(...) ((struct reading){ .settings = { __VA_ARGS__ } })

TEST(takes_another_quote_or_none)
{
    assert_read_with(WITH(.quote = "'"), BYTES("sku,name\n'A,1','it''s\n\"'\nB,'x' y\nC,'z'"),
                     "sku|name / 2:A,1|it's\n\" / 4!B|'x' y / 5:C|z");
    assert_read_with(WITH(.quote = "none"), BYTES("sku\tname\r\nA\t\"Best\r\n\r\n\"B\"\t24\"\rC\t"),
                     "sku|name / 2:A|\"Best / 4:\"B\"|24\" / 5:C|");
}

TEST(takes_an_escape)
{
    struct reading escaping = WITH(.escape = "\\");
    assert_read_with(escaping, BYTES("sku,name\nA,\"\\\"x\\\" \"\"\\\\\"\nB\\,1,C:\\new\\1\nC,\\\"y\\"),
                     "sku|name / 2:A|\"x\" \"\\ / 3:B,1|C:\\new\\1 / 4:C|\"y\\");
    assert_read_with(escaping, BYTES("sku,name\nA,x\\\r\ny\nB,\"x\\\ny\"\nC,z"),
                     "sku|name / 2:A|x\r\ny / 4:B|x\ny / 6:C|z");
    assert_refused_with(escaping, BYTES("sku,name\nA,x\\\n"), "escaped line end, on line 2");
    assert_read_with(WITH(.escape = "\""), BYTES("sku\n\"a\"\"b\""), "sku / 2:a\"b");
}

TEST(refuses_marks_that_cannot_work)
{
    const struct feed_settings bad[] = { { .quote = "''" },
                                         { .escape = "n" },
                                         { .quote = ";", .delimiter = ";" },
                                         { .escape = "|", .delimiter = "|" } };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(feed_settings_check(&bad[i], &(struct error){ 0 }));
}

TEST(skips_lines_unparsed)
{
    assert_read_with(WITH(.skip_lines = 3), BYTES("sep=;\r\n\"sku;name\r\rsku;price\nA;1"),
                     "sku|price / 5:A|1");
    assert_refused_with(WITH(.skip_lines = 3), BYTES("sku\nA\n"), "`skip_lines`");
}

TEST(reads_without_a_header)
{
    struct reading headless = WITH(.header.place = HEADER_NONE);
    assert_read_with(headless, BYTES("A;;\nsku;name;2\nC;x\n"), "#1|#2|#3 / 1:A|| / 2:sku|name|2 / 3!C|x|~");
    assert_refused_with(headless, BYTES("A;1,2,3\nB;4,5,6\n"), "set `delimiter`");
    assert_refused_with(headless, BYTES("\n"), "empty");
    headless.settings.header.names = (struct strings){ (char *[]){ "sku", "sizes" }, 2 };
    assert_read_with(headless, BYTES("A;1,2,3\nB;4,5,6\n"), "sku|sizes / 1:A|1,2,3 / 2:B|4,5,6");
    assert_read_with(headless, BYTES("A,1,\nB,2,\n"), "sku|sizes / 1:A|1 / 2:B|2");
    assert_read_with(WITH(.header.place = HEADER_FIRST), BYTES("a,b\nsku,name\n"), "a|b / 2:sku|name");
}

TEST(ignores_a_repeated_header)
{
    assert_read("sku,name\nA,x\n\xef\xbb\xbf\"SKU\",Name,\nB,name\nsku,y",
                "sku|name / 2:A|x / 4:B|name / 5:sku|y");
    assert_read("sku\nA\nsku\n", "sku / 2:A / 3!sku");
    assert_read("name,type,label\ntype,text,label\n", "name|type|label / 2:type|text|label");
    assert_refused("sku,name\nA,x\nname,sku\ny,B\n", "line 3 is a second header");
    assert_refused("sku,name,price\nA,x,1\nsku,name,cost\n", "line 3 is a second header");
}

TEST(rejects_totals_unless_told)
{
    static const char *const totals[] = { "Total;;12", ";TOTAL:;EUR 1.200,50", "Summe (2);2 Artikel;€",
                                          "Grand Total;-;USD" };
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        CLEANUP(freep) char *feed = string_format("sku;name;price\n%s\n", totals[i]);
        assert_read_with(WITH(.totals = TOTALS_SKIP), text_of(feed), "sku|name|price");
    }
    assert_read("sku,price\nTotal,1\nTOTAL-5,2\nSUM100,3\n",
                "sku|price / 2!Total|1 / 3:TOTAL-5|2 / 4:SUM100|3");
    assert_read("sku,name\nTotal,Oil\nA,Total\nTotal,AB-1",
                "sku|name / 2:Total|Oil / 3:A|Total / 4:Total|AB-1");
    assert_read_with(WITH(.totals = TOTALS_IMPORT), BYTES("sku,price\nTotal,1"), "sku|price / 2:Total|1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_another_quote_or_none),    cmocka_unit_test(takes_an_escape),
        cmocka_unit_test(refuses_marks_that_cannot_work), cmocka_unit_test(skips_lines_unparsed),
        cmocka_unit_test(reads_without_a_header),         cmocka_unit_test(ignores_a_repeated_header),
        cmocka_unit_test(rejects_totals_unless_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
