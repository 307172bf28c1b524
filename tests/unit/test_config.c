/* Settings survive being stored with a run, and the manual and the sample keep up with the tables. */
#include "common/config/config.h"
#include "common/config/settings.h"

#include <setjmp.h>
#include <stdio.h>

#undef fail
#include <cmocka.h>

static char *random_string(unsigned *seed)
{
    static const char *const pieces[] = { "a", "\"", "\\", "\n", "\t",    "${X}",    "/*",
                                          "#", "ü",  " ",  ";",  "\\x41", "@include" };
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (int count = rand_r(seed) % 8; count; count--)
        buffer_add_text(&text, text_of(pieces[(size_t)rand_r(seed) % COUNT_OF(pieces)]));
    return string_copy(buffer_string(&text));
}

static void any_name_survives_printing_and_parsing(void **state)
{
    (void)state;
    for (unsigned seed = 1, round = 0; round < 500; round++) {
        CLEANUP(resource_freep) struct resource *resource = resource_new();
        CLEANUP(freep) char *column = random_string(&seed);
        CLEANUP(freep) char *field = random_string(&seed);
        resource->table = random_string(&seed);
        resource->mode = MODE_UPDATE;
        strings_add(&resource->key, column);
        columns_add(&resource->columns, &(struct column_settings){ .column = column, .from = field });

        struct error err;
        CLEANUP(freep) char *printed = resource_print(resource);
        CLEANUP(resource_freep) struct resource *parsed = resource_parse(printed, &err);
        assert_non_null(parsed);
        assert_string_equal(parsed->table, resource->table);
        assert_int_equal(parsed->mode, MODE_UPDATE);
        assert_string_equal(parsed->key.items[0], column);
        assert_string_equal(parsed->columns.items[0].column, column);
        assert_string_equal(parsed->columns.items[0].from, field);
    }
}

static void the_manual_names_every_setting(void **state)
{
    (void)state;
    FILE *file = fopen("docs/configuration.md", "re");
    CLEANUP(freep) char *manual = NULL;
    assert_true(getdelim(&manual, &(size_t){ 0 }, '\0', file) > 0);
    fclose(file);
    const struct setting *const tables[] = { config_settings, resource_settings, column_settings,
                                             condition_settings };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct setting *setting = tables[i]; setting->name; setting++) {
            CLEANUP(freep) char *quoted = string_format("`%s`", setting->name);
            if (!strstr(manual, quoted))
                fail_msg("docs/configuration.md lacks %s", quoted);
        }
    }
}

static void the_sample_loads(void **state)
{
    (void)state;
    struct error err = { 0 };
    CLEANUP(config_freep) struct config *config = config_load("conf/feedd.conf", false, &err);
    if (!config) {
        fail_msg("%s", err.message);
        return;
    }
    assert_string_equal(config->resources.items[0].feed.source, "conf/feeds/product.csv");
    assert_string_equal(config->resources.items[1].queue, "import.price");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_name_survives_printing_and_parsing),
        cmocka_unit_test(the_manual_names_every_setting),
        cmocka_unit_test(the_sample_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
