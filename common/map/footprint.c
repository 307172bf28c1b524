#include "common/map/footprint.h"

#include <strings.h>

static const char *column_name(const struct table *table, const char *configured)
{
    const struct table_column *column = table_find_column(table, configured, &(struct error){ 0 });
    return column ? column->name : configured;
}

/* The configured key, or else the unique index that the configured columns cover. */
static void find_key(const struct resource *resource, const struct table *table, struct strings *key)
{
    CLEANUP(strings_free) struct strings covered = { 0 };
    for (size_t i = 0; i < resource->key.count; i++)
        strings_add(key, column_name(table, resource->key.items[i]));
    for (size_t i = 0; i < resource->columns.count; i++)
        strings_add(&covered, column_name(table, resource->columns.items[i].column));
    for (size_t i = 0; i < table->index_count && !key->count; i++) {
        const struct strings *columns = &table->indexes[i].columns;
        bool fits = table->indexes[i].can_be_key && strings_has_all(&covered, columns);
        for (size_t j = 0; fits && j < columns->count; j++)
            strings_add(key, columns->items[j]);
    }
}

static void add_owner(struct strings *pairs, const struct resource *resource,
                      const struct column_settings *column, const char *name)
{
    if (column_owns(column, &resource->missing))
        strings_add_pair(pairs, name, column->value);
    for (size_t i = 0; i < column->lookup.match.count; i += 2) {
        PIECE path = string_format("%s -> %s", name, column->lookup.match.items[i]);
        strings_add_pair(pairs, path, column->lookup.match.items[i + 1]);
    }
}

struct footprint footprint_of(const struct resource *resource, const struct table *table)
{
    struct footprint footprint = { 0 };
    CLEANUP(strings_free) struct strings key = { 0 };
    find_key(resource, table, &key);
    for (size_t i = 0; i < resource->columns.count; i++) {
        const struct column_settings *column = &resource->columns.items[i];
        const char *name = column_name(table, column->column);
        add_owner(&footprint.owner, resource, column, name);
        if (strings_has(&key, name))
            add_owner(&footprint.key_owner, resource, column, name);
        else
            strings_add(&footprint.columns, name);
    }
    if (resource->columns.count && resource->missing.column)
        strings_intern(&footprint.columns, column_name(table, resource->missing.column));
    /* The space keeps the name apart from any column's. */
    if (resource->missing.scope && strcasecmp(resource->missing.scope, "true") != 0)
        strings_add_pair(&footprint.owner, " scope", resource->missing.scope);
    return footprint;
}

void footprint_free(struct footprint *footprint)
{
    strings_free(&footprint->owner);
    strings_free(&footprint->key_owner);
    strings_free(&footprint->columns);
}

static bool pairs_disagree(const struct strings *one, const struct strings *other)
{
    for (size_t i = 0; i < one->count; i += 2)
        for (size_t j = 0; j < other->count; j += 2)
            if (strcmp(one->items[i], other->items[j]) == 0 &&
                strcmp(one->items[i + 1], other->items[j + 1]) != 0)
                return true;
    return false;
}

bool footprint_may_lose_rows(const struct footprint *loser, const struct footprint *taker)
{
    return loser->owner.count > loser->key_owner.count &&
           !pairs_disagree(&loser->key_owner, &taker->key_owner);
}

/* Whether `other` gives this column of `remover` another constant or `match`, so that its rows are not the
 * same. */
static bool tells_apart(const struct resource *remover, const struct column_settings *column,
                        const struct resource *other)
{
    bool owns = column_owns(column, &remover->missing);
    for (size_t i = 0; i < other->columns.count && (owns || column->lookup.match.count); i++) {
        const struct column_settings *same = &other->columns.items[i];
        if (strcasecmp(same->column, column->column) == 0)
            return (owns && same->value && strcmp(same->value, column->value) != 0) ||
                   pairs_disagree(&same->lookup.match, &column->lookup.match);
    }
    return false;
}

bool footprint_may_insert_into(const struct resource *other, const struct resource *remover)
{
    if (other == remover || other->mode == MODE_UPDATE || other->writer ||
        !missing_removes(&remover->missing) || remover->missing.scope)
        return false;
    for (size_t i = 0; i < remover->columns.count; i++)
        if (tells_apart(remover, &remover->columns.items[i], other))
            return false;
    return true;
}

void footprint_neighbours(const struct resource *remover, const struct resources *all, struct strings *labels)
{
    for (size_t i = 0; i < all->count; i++)
        if (footprint_may_insert_into(&all->items[i], remover))
            *APPEND(labels->items, labels->count) = resource_label(&all->items[i]);
}
