#include "common/map/conventions.h"
#include "common/value/print.h"
#include "tests/unit/test_plugin_resource.h"

/* The converted price as PostgreSQL would print it, or else the reason why the row is rejected. */
static char *price_of(struct converter *converter, const char *price)
{
    struct record record = { .fields = (struct text[]){ text_of(price), text_of("A") } };
    CLEANUP(buffer_free) struct buffer values = { 0 }, printed = { 0 };
    struct fault fault;
    if (!converter_convert(converter, &record, &values, &fault).valid)
        return string_copy(fault.reason);
    struct text rest = buffer_text(&values);
    assert_memory_equal(copy_take_value(&rest).data, "A", 1);
    assert_true(value_print(converter->mapping->fed[1].codec, copy_take_value(&rest), &printed));
    assert_int_equal(load_u64(copy_take_value(&rest).data), 7);
    return string_copy(buffer_string(&printed));
}

static void assert_price(struct converter *converter, const char *price, const char *expected)
{
    CLEANUP(freep) char *actual = price_of(converter, price);
    if (!strstr(actual, expected))
        fail_msg("%s gives %s, not %s", price, actual, expected);
}

static void columns_find_their_inputs_and_fields(void **state)
{
    (void)state;
    CLEANUP(site_close) struct site site = site_open();
    CLEANUP(resolution_free) struct resolution resolution = site_resolve(&site);
    const struct mapping *mapping = resolution.mapping;
    assert_int_equal(mapping->key_count, 1);
    assert_string_equal(mapping->columns[0].column->name, "sku");
    assert_ptr_equal(mapping->columns[0].input, &mapping->inputs[2]);
    assert_int_equal(resolution.places[mapping_find(mapping, "sku")->input->field], 0);
    assert_int_equal(resolution.places[mapping_find(mapping, "price")->input->field], 2);
    assert_true(mapping_find(mapping, "shop")->input->field == NOT_FOUND);
    assert_price(resolution.converter, "12.50", "12.50");
    assert_price(resolution.converter, "much", "not a number");
}

static void conventions_change_the_converter_and_never_the_mapping(void **state)
{
    (void)state;
    CLEANUP(site_close) struct site site = site_open();
    CLEANUP(resolution_free) struct resolution resolution = site_resolve(&site);
    CLEANUP(freep) char *before = resource_print(resolution.mapping->resource);
    assert_price(resolution.converter, "1.250", "decimal");
    assert_price(resolution.converter, "4,20", "4.20");
    assert_true(conventions_settle(resolution.converter, false));
    assert_price(resolution.converter, "1.250", "1250");

    CLEANUP(freep) char *after = resource_print(resolution.mapping->resource);
    assert_string_equal(before, after);
    CLEANUP(converter_freep)
    struct converter *fresh = converter_new(resolution.mapping, &(struct error){ 0 });
    assert_price(fresh, "1.250", "decimal");
}

static void a_consumer_reads_by_the_settled_conventions(void **state)
{
    (void)state;
    struct error err;
    CLEANUP(site_close) struct site site = site_open();
    CLEANUP(resolution_free) struct resolution resolution = site_resolve(&site);
    assert_price(resolution.converter, "4,20", "4.20");
    assert_true(conventions_settle(resolution.converter, false));
    CLEANUP(mapping_freep)
    struct mapping *stored =
        mapping_new(NULL, resource_copy(resolution.converter->settings), site.table, &err);
    CLEANUP(converter_freep) struct converter *converter = converter_new(stored, &err);
    assert_price(converter, "1.250", "1250");
}

static void a_wrong_assumption_asks_for_a_second_reading(void **state)
{
    (void)state;
    CLEANUP(site_close) struct site site = site_open();
    CLEANUP(resolution_free) struct resolution resolution = site_resolve(&site);
    assert_price(resolution.converter, "4,20", "4.20");
    conventions_assume(resolution.converter, false);
    assert_price(resolution.converter, "1.250", "1250");
    assert_price(resolution.converter, "4.20", "4.20");
    assert_false(conventions_settle(resolution.converter, false));
    assert_price(resolution.converter, "1.250", "decimal");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_find_their_inputs_and_fields),
        cmocka_unit_test(conventions_change_the_converter_and_never_the_mapping),
        cmocka_unit_test(a_consumer_reads_by_the_settled_conventions),
        cmocka_unit_test(a_wrong_assumption_asks_for_a_second_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
