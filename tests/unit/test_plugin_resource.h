/* A resource that writes to a plugin has a table without a database, so its mapping and plan can be tested
 * alone. */
#pragma once

#include "common/map/plugin_table.h"
#include "common/map/resolve.h"

#include <setjmp.h>

#undef fail
#include <cmocka.h>

struct site {
    struct resource *resource;
    struct table *table;
};

/* The key comes last in the settings, so inputs and columns are in different orders. */
static inline struct site site_open(void)
{
    struct error err;
    struct resource *resource =
        resource_parse("writer = \"test\"; key = [\"sku\"]; columns = { price = { type = \"numeric\"; }; "
                       "shop = { value = \"7\"; type = \"integer\"; }; sku = \"code\"; };",
                       &err);
    assert_non_null(resource);
    resource->name = string_copy("product");
    return (struct site){ resource, table_of_resource(NULL, resource, &err) };
}

static inline void site_close(struct site *site)
{
    table_free(site->table);
    resource_free(site->resource);
}

static inline struct resolution site_resolve(const struct site *site)
{
    struct resolution resolution = { 0 };
    struct feed_header header = { .names = (const char *[]){ "Code", "unused", "PRICE" }, .count = 3 };
    assert_true(resolve(NULL, site->resource, site->table, &header, &resolution, &(struct error){ 0 }));
    return resolution;
}
