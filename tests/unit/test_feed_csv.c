/* CSV as people save it, and as they break it. */
#include "tests/unit/test_feed.h"

static const struct reading unaided = { .expects_nothing = true };
static const struct reading tolerant = { .settings.ragged = "allow" };

TEST(finds_the_delimiter)
{
    static const char *const feeds[] = { "sku,price\nA,\"4,20\"", "sku;price\nA;4,20", "sku\tprice\nA\t4,20",
                                         "sku|price\nA|4,20", "\"sku\";\"price\"\n\"A\";\"4,20\"" };
    for (size_t i = 0; i < COUNT_OF(feeds); i++) {
        assert_read(feeds[i], "sku|price / 2:A|4,20");
        assert_read_with(unaided, text_of(feeds[i]), "sku|price / 2:A|4,20");
    }
    assert_read_with(unaided, BYTES("id;w, h, d\n1;big\n2;small\n"), "id|w, h, d / 2:1|big / 3:2|small");
    assert_read_with(unaided, BYTES("a;b;c;d\n1;x|y;2\n3;x|y;4\n"), "a|b|c|d / 2!1|x|y|2|~ / 3!3|x|y|4|~");
}

TEST(does_not_guess_between_delimiters)
{
    assert_refused_with(unaided, BYTES("sku;net, EUR\nA;4,20\n"), "by \",\" or by \";\"; set `delimiter`");
    assert_read("sku;net, EUR\nA;4,20\n", "sku|net, EUR / 2:A|4,20");
}

TEST(obeys_a_stated_delimiter)
{
    assert_read_with((struct reading){ .settings.delimiter = "^" }, BYTES("sku,a^b\n1,2^3"),
                     "sku,a|b / 2:1,2|3");
    assert_read_with((struct reading){ .settings.delimiter = "tab" }, BYTES("sep=,\na,b\tc"), "a,b|c");
    assert_read("sep=:\r\nsku,a:b\r\n1,2:3\r\n", "sku,a|b / 3:1,2|3");
    assert_read("\"sep=;\"\na,b;c\n1,2;3\n", "a,b|c / 3:1,2|3");
}

TEST(reads_one_column)
{
    assert_read("sku\nA;1\nB|2\n\"C,3\"\n", "sku / 2:A;1 / 3:B|2 / 4:C,3");
    assert_read("name\nSmith, John\nDoe, Jane\n", "name / 2!Smith / 3!Doe");
    assert_read("sku;\nA;\n", "sku / 2:A");
}

TEST(counts_physical_lines)
{
    assert_read("\nsku,name\r\n\r\nA,\"1\r\n2\n\n3\r4\"\rB,x\n ,\t\n\"\",\"\"\n\nC,y",
                "sku|name / 4:A|1\r\n2\n\n3\r4 / 9:B|x / 13:C|y");
}

TEST(trims_only_outside_quotes)
{
    assert_read(" sku , name \n A\t, \" x, \"\"y\"\" \" \nB,\n", "sku|name / 2:A| x, \"y\"  / 3:B|");
}

TEST(skips_titles)
{
    assert_read("Price list, March\n\nsku;price\nA;4,20\n", "sku|price / 4:A|4,20");
    assert_read("Price,\nsku,price\nA,1\n", "sku|price / 3:A|1");
    assert_read("Supplier,Acme\nName,Spring\nsku,name,x\nA,b,c\n", "sku|name|x / 4:A|b|c");
    assert_read("Supplier,Acme\nsku,price\nA,1\n", "sku|price / 3:A|1");
    assert_read("# has: id, name, price\nid,name,price\nA,b,1\n", "id|name|price / 3:A|b|1");
    assert_read("\"Acme\" list\nsku\nA\n", "sku / 3:A");
    assert_read_with(unaided, BYTES("# by a, b\nList,,\na,b,c\n1,2,3\n"), "a|b|c / 4:1|2|3");
}

TEST(takes_no_data_row_for_the_header)
{
    assert_read("sku,field,other\nA,name,price\n", "sku|field|other / 2:A|name|price");
    assert_read("id,field\n1,sku\n", "id|field / 2:1|sku");
    assert_refused("sku,name\nA,x\nsku,name,price\n", "line 3 is a second header");
    assert_read_with(unaided, BYTES(",a\n0,x\n1,y\n"), "|a / 2:0|x / 3:1|y");
}

TEST(ignores_trailing_empty_columns)
{
    assert_read("sku,name,,\nA,x,,\nB,y\nC,,\n", "sku|name / 2:A|x / 3:B|y / 4:C|");
    assert_read("sku,name\nA,x,\nB,,\nC,y,z,\n", "sku|name / 2:A|x / 3:B| / 4!C|y");
}

TEST(rejects_ragged_rows)
{
    const char *feed = "sku,name,note\nA,x,\nB,big, red,\nC,\"y\nz\"\n";
    assert_read_with(tolerant, text_of(feed), "sku|name|note / 2:A|x| / 3:B|big|red / 4:C|y\nz|~");
    CLEANUP(reading_free) struct reading reading = { 0 };
    assert_true(read_bytes(&reading, text_of(feed)));
    assert_string_equal(buffer_string(&reading.seen), "sku|name|note / 2:A|x| / 3!B|big|red / 4!C|y\nz|~");
    assert_string_equal(buffer_string(&reading.problems),
                        "the row has 4 fields but the header has 3; quote values that hold the delimiter, or "
                        "set `ragged` to \"allow\"\n"
                        "the row, whose quotes carry it on to line 5, has 2 fields but the header has 3; add "
                        "what is missing, or set `ragged` to \"allow\"");
}

TEST(a_misplaced_quote_costs_at_most_its_row)
{
    assert_read("sku,name\nA,24\" tv\nB,32\"\nC,a \"b\"", "sku|name / 2:A|24\" tv / 3:B|32\" / 4:C|a \"b\"");
    assert_read("sku,name\nB,\"24\" TV\"\nC,\"y\"\n", "sku|name / 2!B|24\" TV / 3:C|y");
    assert_read("name,sku\r\n\"Best\" TV,B\r\n\"y\",C\r\n", "name|sku / 2!\"Best\" TV|B / 3:y|C");
    assert_read_with(tolerant, BYTES("sku,name\nB,\"24\" TV"), "sku|name / 2!B|\"24\" TV");
}

TEST(fails_where_rows_cannot_be_told_apart)
{
    assert_refused("sku,name\nA,x\nB,\"24 TV\nC,y\n", "opened on line 3 is never closed");
    assert_refused("sku,name,note\nA,\"x\ny\",\"z\n", "opened on line 3 is never closed");
    assert_refused("sku,name\nB,\"24\"\"\nC,y\nD,\"z\"\n",
                   "line 2 is not closed properly, so the rows up to line 4");
    assert_refused("sku,name\nB,\"24\" TV\nbig, red\"\nC,y\n", "line 2 is not closed properly");
    assert_refused("sku,name\nB,\"say \"hi\"\nbig, red\"\nC,y\n", "line 2 is not closed properly");
    assert_refused("sku;\"name\nA;x\n", "opened on line 1 is never closed");
    assert_refused("sku,\"name\" x\nA,x\n", "in the header on line 1");
}

TEST(names_content_that_is_no_feed)
{
    assert_refused("", "empty");
    assert_refused("\xef\xbb\xbf\r\n \n", "empty");
    assert_refused("\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page");
    assert_refused("<br />\n<b>Warning</b>: no connection\nsku,name\n", "HTML page");
    assert_refused_with(unaided, BYTES("s\0k\0u\0"), "binary");
    assert_read("<sku>,<br>\nA,<html>\n", "<sku>|<br> / 2:A|<html>");
    assert_read("[sku],[name]\n", "[sku]|[name]");
}

TEST(bounds_a_record)
{
    CLEANUP(buffer_free) struct buffer feed = { 0 };
    add_repeated(&feed, "sku;name\nA;", 1);
    add_repeated(&feed, "x", FEED_MAX_RECORD_BYTES - 2);
    CLEANUP(reading_free) struct reading reading = { 0 };
    assert_true(read_bytes(&reading, buffer_text(&feed)));
    assert_int_equal(reading.seen.length, strlen("sku|name / 2:") + FEED_MAX_RECORD_BYTES);
    add_repeated(&feed, "x", 1);
    assert_refused(buffer_string(&feed), "line 2 is longer than the limit of 4 MiB");

    feed.length = 0;
    add_repeated(&feed, "sku,name\nA,\"x\n", 1);
    add_repeated(&feed, "B,a row that the quote swallows\n", FEED_MAX_RECORD_BYTES / 30);
    assert_refused(buffer_string(&feed), "opened on line 2 is not closed within 4 MiB");
}

TEST(bounds_the_fields)
{
    CLEANUP(buffer_free) struct buffer feed = { 0 };
    add_repeated(&feed, "a long name;", FEED_MAX_FIELDS - 1);
    add_repeated(&feed, "last", 1);
    CLEANUP(reading_free) struct reading reading = { 0 };
    assert_true(read_bytes(&reading, buffer_text(&feed)));
    assert_int_equal(reading.name_count, FEED_MAX_FIELDS);
    add_repeated(&feed, ";more", 1);
    assert_refused(buffer_string(&feed), "line 1 has more than the limit of 16384 fields");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_delimiter),
        cmocka_unit_test(does_not_guess_between_delimiters),
        cmocka_unit_test(obeys_a_stated_delimiter),
        cmocka_unit_test(reads_one_column),
        cmocka_unit_test(counts_physical_lines),
        cmocka_unit_test(trims_only_outside_quotes),
        cmocka_unit_test(skips_titles),
        cmocka_unit_test(takes_no_data_row_for_the_header),
        cmocka_unit_test(ignores_trailing_empty_columns),
        cmocka_unit_test(rejects_ragged_rows),
        cmocka_unit_test(a_misplaced_quote_costs_at_most_its_row),
        cmocka_unit_test(fails_where_rows_cannot_be_told_apart),
        cmocka_unit_test(names_content_that_is_no_feed),
        cmocka_unit_test(bounds_a_record),
        cmocka_unit_test(bounds_the_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
