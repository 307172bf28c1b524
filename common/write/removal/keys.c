#include "common/write/removal/keys.h"

#include "common/base/bisect.h"

#define DRY_RUN_KEYS "pg_temp.feedd_keys"

static const struct value_type *types_of(const struct mapping *mapping, const char *kind)
{
    return strcmp(kind, KEYS_PRESENT) == 0 ? mapping->fed : mapping->stored;
}

bool keys_create_temporary(struct db *db, struct error *err)
{
    return db_done(db_script(
        db, err, "CREATE TEMP TABLE %s (run bigint, kind text, number integer, keys text[]) ON COMMIT DROP",
        DRY_RUN_KEYS));
}

const char *keys_table(const struct removals *removals)
{
    return removals->is_dry_run ? DRY_RUN_KEYS : "feedd.keys";
}

char *keys_aggregate(const struct mapping *mapping)
{
    SQL parts = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++)
        buffer_list(&parts, ", ", "array_agg(c%zu::text COLLATE \"C\")", i);
    return string_format("ARRAY[%s]", buffer_string(&parts));
}

static struct text take_key(const struct mapping *mapping, struct text *keys)
{
    const char *start = keys->data;
    for (size_t i = 0; i < mapping->key_count; i++)
        copy_take_value(keys);
    return (struct text){ start, (size_t)(keys->data - start) };
}

/* The keys of one block, on their way to the list. */
struct key_block {
    struct key_list *list;
    struct text *keys;
};

static bool store_part(void *context, size_t first, size_t count, struct error *err)
{
    const struct key_block *block = context;
    struct key_list *list = block->list;
    const struct mapping *mapping = list->mapping;
    const struct value_type *types = types_of(mapping, list->kind);
    CLEANUP(arrays_free) struct arrays arrays = arrays_for(types, mapping->key_count);
    for (size_t i = first; i < first + count; i++)
        arrays_add(&arrays, 0, block->keys[i]);
    PIECE aggregate = keys_aggregate(mapping);
    PIECE rows = arrays_table(types, mapping->key_count);
    PIECE sql =
        string_format("INSERT INTO %s SELECT %lld, '%s', %lld, %s FROM %s", keys_table(list->removals),
                      (long long)list->removals->run, list->kind, (long long)list->blocks, aggregate, rows);
    return db_done(arrays_try_query(&arrays, list->db, sql, err)) && ++list->blocks;
}

bool keys_flush(struct key_list *list, struct error *err)
{
    CLEANUP(freep) struct text *keys = allocate(KEYS_PER_BLOCK, sizeof *keys);
    size_t count = 0;
    for (struct text rest = buffer_text(&list->pending); rest.length;)
        keys[count++] = take_key(list->mapping, &rest);
    list->pending.length = 0;
    /* A key that its type refuses is passed over: it names no stored row, and a consumer rejects its own. */
    return bisect((struct bisection){ &(struct key_block){ list, keys }, store_part, NULL }, count, count,
                  err);
}

bool keys_add(struct key_list *list, struct text values, struct error *err)
{
    buffer_add_text(&list->pending, values);
    return (++list->count % KEYS_PER_BLOCK && list->pending.length < FEED_MAX_RECORD_BYTES) ||
           keys_flush(list, err);
}

void keys_free(struct key_list *list)
{
    buffer_free(&list->pending);
}

char *keys_rows(const struct mapping *mapping, const struct removals *removals, const char *kind,
                int64_t from, int64_t to)
{
    SQL typed = { 0 }, parts = { 0 }, names = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        buffer_list(&typed, ", ", "k%zu::%s AS c%zu", i, types_of(mapping, kind)[i].column->bare_type, i);
        buffer_list(&parts, ", ", "keys[%zu:%zu]", i + 1, i + 1);
        buffer_printf(&names, "k%zu, ", i);
    }
    return string_format(
        "(SELECT %s FROM %s, unnest(%s) WITH ORDINALITY AS u (%splace) WHERE run = %lld AND kind = '%s' "
        "AND number BETWEEN %lld AND %lld AND number::bigint * %d + place - 1 BETWEEN %lld AND %lld OFFSET "
        "0) s",
        buffer_string(&typed), keys_table(removals), buffer_string(&parts), buffer_string(&names),
        (long long)removals->run, kind, (long long)from / KEYS_PER_BLOCK, (long long)to / KEYS_PER_BLOCK,
        KEYS_PER_BLOCK, (long long)from, (long long)to);
}
