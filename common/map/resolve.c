#include "common/map/resolve.h"

#include "common/map/history_names.h"
#include "common/map/plugin_table.h"

#include <ctype.h>

#define AMBIGUOUS (NOT_FOUND - 1)

struct resolver {
    const struct resource *resource;
    const struct table *table;
    const struct strings *names;
    struct strings folded; /* the names as name_fold gives them */
    struct resource *result;
    bool is_message;
    const struct strings *emptied;
};

static void resolver_free(struct resolver *resolver)
{
    strings_free(&resolver->folded);
    resource_free(resolver->result);
}

void resolve_expected(const struct resource *resource, const struct table *table, struct strings *named,
                      struct strings *folded)
{
    for (size_t i = 0; i < resource->columns.count; i++)
        if (resource->columns.items[i].from)
            strings_intern(named, resource->columns.items[i].from);
    for (size_t i = 0; i < resource->where.count; i++)
        strings_intern(named, resource->where.items[i].from);
    for (size_t i = 0; i < resource->fill_down.count; i++)
        strings_intern(named, resource->fill_down.items[i]);
    strings_add_folded(folded, named);
    for (size_t i = 0; i < table->column_count && !resource->columns.count; i++)
        *APPEND(folded->items, folded->count) = name_fold(table->columns[i].name);
}

static size_t find_only(const struct strings *names, const char *name)
{
    size_t found = NOT_FOUND;
    for (size_t i = 0; i < names->count && *name; i++)
        if (strcmp(names->items[i], name) == 0)
            found = found == NOT_FOUND ? i : AMBIGUOUS;
    return found;
}

/* Finds a field by its exact name, else by its place ("#3"), else ignoring case and punctuation. */
static size_t find_field(const struct resolver *resolver, const char *name)
{
    size_t found = find_only(resolver->names, name);
    if (found != NOT_FOUND)
        return found;
    char *end = NULL;
    size_t place = name[0] == '#' && isdigit((uint8_t)name[1]) ? strtoul(name + 1, &end, 10) : 0;
    if (place && !*end)
        return place <= resolver->names->count ? place - 1 : NOT_FOUND;
    CLEANUP(freep) char *folded = name_fold(name);
    return find_only(&resolver->folded, folded);
}

static bool fail_on_field(const struct resolver *resolver, const char *name, size_t found, const char *column,
                          struct error *err)
{
    if (found == AMBIGUOUS)
        return fail(err, ERROR_FAILED,
                    "the feed has several fields named \"%s\"; choose one by its place, as in columns = { %s "
                    "= \"#2\"; }",
                    name, column);
    CLEANUP(freep) char *names = strings_join(resolver->names);
    return fail(
        err, ERROR_FAILED,
        "the feed has no field \"%s\" for column %s; correct the name in columns, or give it a default or "
        "optional = true. The feed has: %s",
        name, column, names);
}

static void inherit(char **setting, const char *resources)
{
    if (!*setting)
        *setting = string_copy(resources);
}

static void add(struct resolver *resolver, struct column_settings settings, const char *column, size_t place)
{
    CLEANUP(freep) char *by_place = string_format("#%zu", place + 1);
    settings.column = (char *)column;
    if (place < resolver->names->count) {
        char *name = resolver->names->items[place];
        settings.from = find_only(resolver->names, name) == place ? name : by_place;
    }
    struct spelling_settings *spelling = &columns_add(&resolver->result->columns, &settings)->spelling;
    inherit(&spelling->decimal, resolver->resource->spelling.decimal);
    inherit(&spelling->date_format, resolver->resource->spelling.date_format);
    inherit(&spelling->timezone, resolver->resource->spelling.timezone);
}

static bool add_configured(struct resolver *resolver, const struct column_settings *settings,
                           struct error *err)
{
    const struct table_column *column = table_find_column(resolver->table, settings->column, err);
    if (!column)
        return false;
    size_t place = settings->from ? find_field(resolver, settings->from) : NOT_FOUND;
    bool needed = !(settings->optional || resolver->is_message) || settings->lookup.match.count ||
                  strings_has(&resolver->result->key, column->name);
    struct column_settings own = *settings;
    own.optional &= !own.value;
    if (settings->value || place < AMBIGUOUS)
        add(resolver, own, column->name, place);
    else if (place == NOT_FOUND && settings->fallback)
        add(resolver,
            (struct column_settings){ .value = settings->fallback,
                                      .optional = true,
                                      .type = settings->type,
                                      .lookup = settings->lookup,
                                      .spelling = settings->spelling },
            column->name, NOT_FOUND);
    else if (place == AMBIGUOUS || needed)
        return fail_on_field(resolver, settings->from, place, column->name, err);
    else if (strings_has(resolver->emptied, column->name))
        add(resolver, own, column->name, NOT_FOUND);
    return true;
}

/* The field for a column by name, unless another column has the better claim to it. */
static size_t match_column(const struct resolver *resolver, const struct table_column *column)
{
    size_t place = column->generated ? NOT_FOUND : find_field(resolver, column->name);
    struct error ignored;
    if (place < AMBIGUOUS &&
        table_find_column(resolver->table, resolver->names->items[place], &ignored) != column)
        return NOT_FOUND;
    return place;
}

static bool add_matched(struct resolver *resolver, const struct table_column *column, struct error *err)
{
    bool in_key = strings_has(&resolver->result->key, column->name);
    size_t place = column->automatic && !in_key ? NOT_FOUND : match_column(resolver, column);
    if (place < AMBIGUOUS)
        add(resolver, (struct column_settings){ 0 }, column->name, place);
    else if (place == AMBIGUOUS || in_key)
        return fail_on_field(resolver, column->name, place, column->name, err);
    return true;
}

static void find_covered(const struct resolver *resolver, struct strings *covered)
{
    const struct columns *columns = &resolver->resource->columns;
    struct error ignored;
    for (size_t i = 0; i < columns->count; i++) {
        const struct table_column *column =
            table_find_column(resolver->table, columns->items[i].column, &ignored);
        if (column)
            strings_add(covered, column->name);
    }
    for (size_t i = 0; i < resolver->table->column_count && !columns->count; i++)
        if (match_column(resolver, &resolver->table->columns[i]) != NOT_FOUND)
            strings_add(covered, resolver->table->columns[i].name);
}

static bool choose_key(struct resolver *resolver, struct error *err)
{
    const struct table *table = resolver->table;
    CLEANUP(strings_free) struct strings covered = { 0 };
    CLEANUP(buffer_free) struct buffer possible = { 0 }, fitting = { 0 };
    find_covered(resolver, &covered);
    const struct table_index *chosen = NULL;
    size_t count = 0;
    for (const struct table_index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        if (table_find_key(table, &index->columns) != index)
            continue;
        bool fits = strings_has_all(&covered, &index->columns);
        CLEANUP(freep) char *list = strings_join(&index->columns);
        buffer_list(fits ? &fitting : &possible, " or ", "(%s)", list);
        chosen = fits ? index : chosen;
        count += fits;
    }
    if (count > 1)
        return fail(err, ERROR_CONFIG,
                    "the feed covers several unique indexes of table %s; set key or --key to %s", table->sql,
                    buffer_string(&fitting));
    if (!chosen && !possible.length)
        return fail(err, ERROR_CONFIG, "table %s has no unique index to serve as key; create one",
                    table->sql);
    CLEANUP(freep) char *names = strings_join(resolver->names);
    if (!chosen)
        return fail(err, resolver->resource->columns.count ? ERROR_CONFIG : ERROR_FAILED,
                    "the feed covers no unique index of table %s, whose key is %s; map it in columns. The "
                    "feed has: %s",
                    table->sql, buffer_string(&possible), names);
    for (size_t i = 0; i < chosen->columns.count; i++)
        strings_add(&resolver->result->key, chosen->columns.items[i]);
    return true;
}

static bool name_key(const struct resource *resource, const struct table *table, struct strings *key,
                     struct error *err)
{
    for (size_t i = 0; i < resource->key.count; i++) {
        const struct table_column *column = table_find_column(table, resource->key.items[i], err);
        if (!column)
            return fail_at(err, "key");
        strings_intern(key, column->name);
    }
    return table_require_key(table, key, err) != NULL;
}

/* Adds the constant that takes the mark of `missing` away, unless the feed writes that column itself. */
static bool add_restore(struct resolver *resolver, struct error *err)
{
    struct missing_settings *missing = &resolver->result->missing;
    const struct table_column *column = table_find_column(resolver->table, missing->column, err);
    if (!column)
        return fail_at(err, "missing");
    free(missing->column);
    missing->column = string_copy(column->name);
    if (strings_has(&resolver->result->key, column->name))
        return fail(err, ERROR_CONFIG, "missing cannot mark rows in %s, which is part of the key",
                    column->name);
    for (size_t i = 0; i < resolver->result->columns.count; i++)
        if (strcmp(resolver->result->columns.items[i].column, column->name) == 0)
            return true;
    if (!missing->restore && (column->not_null || !column_is_time(column)))
        return fail(err, ERROR_CONFIG,
                    "missing needs restore: the value of %s for a row that is new or has returned",
                    column->name);
    add(resolver,
        (struct column_settings){ .value = missing->restore ? missing->restore : "", .optional = true },
        column->name, NOT_FOUND);
    return true;
}

static bool finish_settings(struct resolver *resolver, struct error *err)
{
    const struct resource *resource = resolver->resource;
    resolver->result->name = string_copy(resource->name);
    resolver->result->instance = string_copy(resource->instance);
    free(resolver->result->table);
    resolver->result->table = string_copy(resolver->table->sql);
    strings_free(&resolver->result->key);
    columns_free(&resolver->result->columns);
    if (!(resource->key.count ? name_key(resource, resolver->table, &resolver->result->key, err)
                              : choose_key(resolver, err)))
        return false;
    for (size_t i = 0; i < resource->columns.count; i++)
        if (!add_configured(resolver, &resource->columns.items[i], err))
            return false;
    for (size_t i = 0; i < resolver->table->column_count && !resource->columns.count; i++)
        if (!add_matched(resolver, &resolver->table->columns[i], err))
            return false;
    return !resource->missing.column || add_restore(resolver, err);
}

static bool place_field(const struct resolver *resolver, const char *setting, const char *name, size_t *place,
                        struct error *err)
{
    *place = find_field(resolver, name);
    CLEANUP(freep) char *names = strings_join(resolver->names);
    return *place < AMBIGUOUS || (*place == NOT_FOUND && resolver->is_message) ||
           fail(err, ERROR_FAILED, "the feed has %s field \"%s\" for %s; correct the name. The feed has: %s",
                *place == AMBIGUOUS ? "more than one" : "no", name, setting, names);
}

bool resolve_field(const struct strings *names, const char *setting, const char *name, size_t *place,
                   struct error *err)
{
    CLEANUP(resolver_free) struct resolver resolver = { .names = names };
    strings_add_folded(&resolver.folded, names);
    return place_field(&resolver, setting, name, place, err);
}

static bool place_filters(const struct resolver *resolver, struct resolution *resolution, struct error *err)
{
    const struct resource *resource = resolver->resource;
    for (size_t i = 0; i < resource->where.count; i++)
        if (!place_field(resolver, "where", resource->where.items[i].from,
                         APPEND(resolution->where_places, resolution->where_count), err))
            return false;
    /* With `each`, the records are filled before they become rows. */
    for (size_t i = 0; i < resource->fill_down.count && !resource->each.count; i++)
        if (!place_field(resolver, "fill_down", resource->fill_down.items[i],
                         APPEND(resolution->fill_places, resolution->fill_count), err))
            return false;
    return true;
}

/* Whether one is the other, or a path inside it. */
static bool overlaps(const char *one, const char *other)
{
    size_t common = 0;
    while (one[common] && one[common] == other[common])
        common++;
    return (!one[common] && (!other[common] || other[common] == '/')) ||
           (!other[common] && one[common] == '/');
}

static void list_unmatched(const struct strings *names, struct resolution *resolution)
{
    const struct strings *fields = &resolution->mapping->fields;
    for (size_t i = 0; i < names->count; i++) {
        bool used = !*names->items[i];
        for (size_t j = 0; j < fields->count && !used; j++)
            used = overlaps(names->items[i], fields->items[j]);
        for (size_t j = 0; j < resolution->where_count; j++)
            used |= resolution->where_places[j] == i;
        size_t listed = resolution->unmatched.count;
        if (!used && !(listed && overlaps(names->items[i], resolution->unmatched.items[listed - 1])))
            strings_add(&resolution->unmatched, names->items[i]);
    }
}

bool resolve(struct db *db, const struct resource *resource, const struct table *table,
             const struct feed_header *header, struct resolution *resolution, struct error *err)
{
    const struct strings *names = &(struct strings){ (char **)header->names, header->count };
    if (table_follows_feed(resource) && header->format &&
        !(table = resolution->table = table_of_names(resource, header, err)))
        return false;
    CLEANUP(resolver_free)
    struct resolver resolver = { resource,
                                 table,
                                 names,
                                 .result = resource_copy(resource),
                                 .is_message = header->is_message,
                                 .emptied = &resolution->emptied };
    strings_add_folded(&resolver.folded, names);
    if (!finish_settings(&resolver, err) || !history_finish_settings(db, resolver.result, table, err))
        return false;
    resolution->mapping = mapping_new(db, TAKE(resolver.result), table, err);
    resolution->converter = resolution->mapping ? converter_new(resolution->mapping, err) : NULL;
    if (!resolution->converter)
        return false;
    const struct strings *fields = &resolution->mapping->fields;
    resolution->places = allocate(fields->count, sizeof *resolution->places);
    for (size_t i = 0; i < fields->count; i++)
        resolution->places[i] = find_field(&resolver, fields->items[i]);
    /* Corrected rejects have been filtered and filled already. */
    if (!header->corrects_run && !place_filters(&resolver, resolution, err))
        return false;
    if (!resource->columns.count)
        list_unmatched(names, resolution);
    return true;
}

void resolution_free(struct resolution *resolution)
{
    converter_freep(&resolution->converter);
    mapping_freep(&resolution->mapping);
    table_freep(&resolution->table);
    free(resolution->places);
    free(resolution->where_places);
    free(resolution->fill_places);
    strings_free(&resolution->unmatched);
    strings_free(&resolution->emptied);
    *resolution = (struct resolution){ 0 };
}

bool resolve_ideal_names(const struct resource *resource, const struct table *table, struct strings *names,
                         struct error *err)
{
    if (!resource->columns.count && resource->key.count && !name_key(resource, table, names, err))
        return false;
    for (size_t i = 0; i < table->index_count && !resource->columns.count && !names->count; i++)
        for (size_t j = 0; j < table->indexes[i].columns.count && table->indexes[i].can_be_key; j++)
            strings_add(names, table->indexes[i].columns.items[j]);
    CLEANUP(strings_free) struct strings folded = { 0 };
    resolve_expected(resource, table, names, &folded);
    return true;
}

struct mapping *resolve_check(struct db *db, const struct resource *resource, const struct table *table,
                              struct error *err)
{
    CLEANUP(strings_free) struct strings names = { 0 };
    if (!resolve_ideal_names(resource, table, &names, err))
        return NULL;
    struct feed_header header = { .names = (const char *const *)names.items, .count = names.count };
    CLEANUP(resolution_free) struct resolution resolution = { 0 };
    if (!resolve(db, resource, table, &header, &resolution, err))
        return NULL;
    bool updates = table_follows_feed(resource) || resource->columns.count || resource->mode == MODE_INSERT;
    for (size_t i = 0; i < table->column_count; i++)
        updates |= table->columns[i].updatable;
    if (updates)
        return TAKE(resolution.mapping);
    error_set(err, ERROR_CONFIG, "permission denied for table %s; GRANT UPDATE ON %s to this role",
              table->sql, table->sql);
    return NULL;
}
