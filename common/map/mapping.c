/* Builds a mapping, and refuses one that the table cannot take. */
#include "common/map/mapping.h"

#include "common/map/lookup.h"
#include "common/map/opaque.h"
#include "common/map/refine.h"
#include "common/value/print.h"

static void choose_codec(struct mapped_column *mapped)
{
    const struct table_column *column = mapped->column;
    const struct codec *own = codec_for(column->type_oid);
    mapped->can_copy = own || column->is_sent_as_text;
    mapped->conversion.typmod = own ? column->typmod : -1;
    mapped->conversion.counts_bytes = column->encoding == ENCODING_BYTES;
    mapped->codec = own ? own : opaque_codec(column);
}

const struct codec *mapped_item_codec(const struct mapped_column *mapped)
{
    return codec_for(mapped->column->element_oid) ?: mapped->codec;
}

static bool prepare_numbers(struct mapped_column *mapped, struct error *err)
{
    const struct table_column *column = mapped->column;
    const struct codec *codec = mapped_item_codec(mapped);
    mapped->drops_thousandths =
        column->type_oid == OID_MONEY || codec_drops_thousandths(codec, column->typmod);
    if (mapped->settings->borrowed_decimal)
        mapped_borrow(mapped, mapped->settings->borrowed_decimal);
    return !mapped->settings->currency || codec_reads_numbers(codec) ||
           fail(err, ERROR_CONFIG, "column %s has currency, so it must hold numbers", column->name);
}

/* A value from the configuration, as the column takes it. Absent if it means NULL. */
static struct text configured_value(const struct mapped_column *mapped, const char *text)
{
    struct text value = mapped->codec->is_text ? text_of(text) : text_trim(text_of(text));
    return value.length || (mapped->can_copy && mapped->codec->is_text) ? value : text_of(NULL);
}

static bool set_preset(struct mapped_column *mapped, const char *text, struct error *err)
{
    struct text value = configured_value(mapped, text);
    if (!value.data)
        return true;
    mapped->empty = EMPTY_IS_PRESET;
    return mapped_encode(mapped, mapped->codec, value, true, &mapped->preset) == VALUE_OK ||
           fail(err, ERROR_CONFIG, "the constant or default \"%s\" of column %s %s", text,
                mapped->column->name, mapped->conversion.reason);
}

char *mapped_literal(const struct mapped_column *mapped, const char *text)
{
    CLEANUP(buffer_free) struct buffer bytes = { 0 }, printed = { 0 };
    struct text value = configured_value(mapped, text);
    if (!value.data)
        return string_format("NULL::%s", mapped->column->exact_type);
    /* Not the column's own conversion, which another thread may be using. */
    struct conversion conversion = { mapped->conversion.typmod, mapped->conversion.counts_bytes,
                                     .spelling = mapped->plain_spelling };
    if (mapped->codec->encode(&conversion, value, &bytes) != VALUE_OK)
        return NULL;
    CLEANUP(freep)
    char *literal = db_literal(
        value_print(mapped->codec, buffer_text(&bytes), &printed) ? buffer_string(&printed) : text);
    return string_format("%s::%s", literal, mapped->column->exact_type);
}

static bool preset_table_default(struct db *db, struct mapped_column *mapped, struct error *err)
{
    DB_RESULT result =
        db_script(db, err, SQL_PLAIN_STYLES "; SELECT (%s)::%s%s::text AS value", mapped->column->default_sql,
                  mapped->column->exact_type, mapped->column->type_oid == OID_MONEY ? "::numeric" : "");
    return result &&
           (!db_string(result, 0, "value") || set_preset(mapped, db_string(result, 0, "value"), err));
}

static bool decide_empty(struct db *db, const struct mapping *mapping, struct mapped_column *mapped,
                         struct error *err)
{
    const struct table_column *column = mapped->column;
    const char *preset = mapped->settings->value ? mapped->settings->value : mapped->settings->fallback;
    bool required = column->not_null || (mapped->key && !mapping->key_index->nulls_equal);
    /* A trigger may fill in what is missing. */
    mapped->empty =
        required && (mapped->key || !mapping->table->has_before_trigger) ? EMPTY_IS_REJECTED : EMPTY_IS_NULL;
    if (preset)
        return set_preset(mapped, preset, err);
    bool keeps = mapping->resource->empty == EMPTY_KEEP;
    if (mapped->key || (!keeps && (!column->not_null || !column->default_sql)))
        return true;
    if (!keeps && !column->default_varies)
        return preset_table_default(db, mapped, err);
    mapped->empty = EMPTY_IS_KEPT;
    return true;
}

bool mapped_is_updated(const struct mapping *mapping, const struct mapped_column *mapped)
{
    return !mapped->key && (mapping->resource->mode != MODE_INSERT || mapped->restores);
}

static bool check_writable(const struct mapping *mapping, const struct mapped_column *mapped,
                           struct error *err)
{
    const struct table_column *column = mapped->column;
    enum mode mode = mapping->resource->mode;
    if (column->generated || (column->always_identity && !mapped->key))
        return fail(err, ERROR_CONFIG, "column %s is generated by PostgreSQL; take it out of columns",
                    column->name);
    const char *lacking = !mapping->table->readable                                  ? "SELECT"
                          : mode != MODE_UPDATE && !column->insertable               ? "INSERT"
                          : mapped_is_updated(mapping, mapped) && !column->updatable ? "UPDATE"
                                                                                     : NULL;
    return !lacking ||
           fail(err, ERROR_CONFIG, "permission denied for table %s, column %s; GRANT %s ON %s to this role",
                mapping->table->sql, column->name, lacking, mapping->table->sql);
}

/* `fed` is NULL, or the mapping whose stored one this is to be. */
static bool add_column(struct db *db, struct mapping *mapping, const struct mapping *fed,
                       struct column_settings *settings, const struct index_part *key, struct error *err)
{
    const struct table_column *column = table_find_column(mapping->table, settings->column, err);
    if (!column)
        return false;
    if (mapping_find(mapping, column->name))
        return fail(err, ERROR_CONFIG, "column %s stands twice in columns; keep one", column->name);
    struct mapped_column *mapped = APPEND(mapping->columns, mapping->column_count);
    *mapped = (struct mapped_column){
        .column = column,
        .settings = settings,
        .field = settings->value ? NOT_FOUND : strings_find(&mapping->fields, settings->from),
        .key = key,
    };
    const char *mark = mapping->resource->missing.column;
    mapped->restores = mark && strcmp(mark, column->name) == 0 && settings->value && settings->optional;
    if (settings->lookup.table && !fed && !lookup_attach(db, mapped, mapping->table, err))
        return fail_at(err, "lookup of column %s", column->name);
    choose_codec(mapped);
    mapping->can_copy = mapping->can_copy && mapped->can_copy;
    const struct spelling_settings *spelling = &settings->spelling;
    mapped->conversion.spelling =
        spelling_new(spelling->decimal, spelling->date_format, spelling->timezone, err);
    mapped->plain_spelling = spelling_new(".", NULL, spelling->timezone, err);
    if (settings->lookup.table && fed) {
        mapped->empty = fed->columns[mapped - mapping->columns].empty;
        return true;
    }
    return mapped->conversion.spelling && mapped->plain_spelling && prepare_numbers(mapped, err) &&
           refinement_attach(mapped, err) && check_writable(mapping, mapped, err) &&
           decide_empty(db, mapping, mapped, err);
}

static const struct index_part *key_part(const struct table_index *index, const char *column)
{
    for (size_t i = 0; i < index->part_count; i++)
        if (strcmp(index->parts[i].column, column) == 0)
            return &index->parts[i];
    return NULL;
}

static bool add_columns(struct db *db, struct mapping *mapping, const struct mapping *fed, bool of_key,
                        struct error *err)
{
    const struct columns *columns = &mapping->resource->columns;
    for (size_t i = 0; i < columns->count; i++) {
        const struct index_part *key = key_part(mapping->key_index, columns->items[i].column);
        if ((key != NULL) == of_key && !add_column(db, mapping, fed, &columns->items[i], key, err))
            return false;
    }
    return true;
}

bool mapped_equals_by_bytes(const struct mapped_column *mapped)
{
    const struct codec *codec = codec_for(mapped->column->type_oid);
    if (codec && codec->is_text && mapped->column->encoding == ENCODING_MULTIBYTE)
        return false;
    return codec && (mapped->key ? mapped->key->deterministic : mapped->column->deterministic) &&
           (codec->equality == BYTES_EQUAL ||
            (codec->equality == BYTES_EQUAL_WITH_TYPMOD && mapped->column->typmod >= 0));
}

bool mapped_is_judged_in_sql(const struct mapped_column *mapped)
{
    return mapped->codec->oid != mapped->column->type_oid ||
           strcmp(mapped->column->declared_type, mapped->column->exact_type) != 0;
}

static const char *zone_of(const struct mapped_column *mapped)
{
    return mapped->settings->spelling.timezone ? mapped->settings->spelling.timezone : "UTC";
}

static bool choose_zone(struct mapping *mapping, struct error *err)
{
    EACH_MAPPED (mapped, mapping) {
        if (mapped->can_copy || !opaque_has_zone(mapped->column))
            continue;
        if (mapping->zoned && strcmp(zone_of(mapping->zoned), zone_of(mapped)) != 0)
            return fail(err, ERROR_CONFIG, "column %s: ranges and arrays of times must all have one timezone",
                        mapped->column->name);
        mapping->zoned = mapped;
    }
    return true;
}

/* Serial columns call nextval with the role's own privileges. */
static bool check_sequences(const struct mapping *mapping, struct error *err)
{
    for (size_t i = 0; i < mapping->table->column_count && mapping->resource->mode != MODE_UPDATE; i++) {
        const struct table_column *column = &mapping->table->columns[i];
        if (column->denied_sequence && !mapping_find(mapping, column->name))
            return fail(err, ERROR_CONFIG,
                        "permission denied for sequence %s; GRANT USAGE ON SEQUENCE %s to this role",
                        column->denied_sequence, column->denied_sequence);
    }
    return true;
}

static const char *find_lacking_column(const struct mapping *mapping)
{
    const struct table *table = mapping->table;
    for (size_t i = 0; i < table->column_count && !table->has_before_trigger; i++) {
        const struct table_column *column = &table->columns[i];
        if (column->not_null && !column->default_sql && !mapping_find(mapping, column->name))
            return column->name;
    }
    return NULL;
}

static void judge_key(struct mapping *mapping)
{
    for (size_t i = 0; i < mapping->key_count; i++) {
        mapping->key_is_bytes = mapping->key_is_bytes && mapped_equals_by_bytes(&mapping->columns[i]);
        if (!mapping->key_trigger && missing_removes(&mapping->resource->missing))
            mapping->key_trigger = mapping->columns[i].column->rewriting_trigger;
    }
    /* A key that the scan does not find must then reach the writer, which rejects it. */
    if (mapping->key_trigger && mapping->resource->mode == MODE_UPDATE)
        mapping->key_is_bytes = false;
}

/* Here, not only in the writer, so that the producer and `feeddctl check` say it too. */
static void warn_of_sequences(const struct mapping *mapping)
{
    EACH_MAPPED (mapped, mapping) {
        const struct lookup *lookup = mapped->lookup;
        bool writes = lookup ? lookup->creates
                             : mapping->resource->mode != MODE_UPDATE || mapped_is_updated(mapping, mapped);
        if (writes && mapped->column->sequence.sql && !mapped->column->sequence.may_draw)
            sequence_warn(&mapped->column->sequence);
    }
}

static bool build(struct db *db, struct mapping *mapping, const struct mapping *fed, struct error *err)
{
    const struct resource *resource = mapping->resource;
    if (mapping->table->has_rules)
        return fail(err, ERROR_CONFIG,
                    "table %s has INSERT or UPDATE rules, which COPY ignores; use triggers",
                    mapping->table->sql);
    mapping->key_index = table_require_key(mapping->table, &resource->key, err);
    if (!mapping->key_index)
        return false;
    for (size_t i = 0; i < resource->columns.count; i++)
        if (!resource->columns.items[i].value)
            strings_intern(&mapping->fields, resource->columns.items[i].from);
    mapping->scratch = allocate(mapping->fields.count, sizeof *mapping->scratch);
    if (!add_columns(db, mapping, fed, true, err))
        return false;
    mapping->key_count = mapping->column_count;
    for (size_t i = 0; i < resource->key.count; i++)
        if (!mapping_find(mapping, resource->key.items[i]))
            return fail(err, ERROR_CONFIG, "key column %s is not in columns; add it there",
                        resource->key.items[i]);
    judge_key(mapping);
    if (!add_columns(db, mapping, fed, false, err))
        return false;
    mapping->lacks_column = find_lacking_column(mapping);
    return choose_zone(mapping, err) && (mapping->lacks_column || check_sequences(mapping, err));
}

static struct mapping *make(struct db *db, struct resource *resource, const struct table *table,
                            const struct mapping *fed, struct error *err)
{
    CLEANUP(mapping_freep) struct mapping *mapping = allocate(1, sizeof *mapping);
    *mapping = (struct mapping){ resource,
                                 table,
                                 .key_is_bytes = true,
                                 .can_copy = true,
                                 .stored = mapping,
                                 .borrows_resource = fed != NULL };
    return build(db, mapping, fed, err) ? TAKE(mapping) : NULL;
}

struct mapping *mapping_new(struct db *db, struct resource *resource, const struct table *table,
                            struct error *err)
{
    CLEANUP(mapping_freep) struct mapping *mapping = make(db, resource, table, NULL, err);
    bool looks_up = false;
    for (size_t i = 0; mapping && i < mapping->column_count; i++)
        looks_up |= mapping->columns[i].lookup != NULL;
    if (mapping)
        warn_of_sequences(mapping);
    if (looks_up)
        mapping->stored = make(db, resource, table, mapping, err);
    return mapping && mapping->stored ? TAKE(mapping) : NULL;
}

static void free_column(struct mapped_column *mapped)
{
    struct spelling *spellings[] = { mapped->conversion.spelling, mapped->plain_spelling,
                                     mapped->leaning_spelling };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (spellings[i])
            spelling_free(spellings[i]);
    refinement_free(mapped->refinement);
    lookup_free(mapped->lookup);
    currencies_free(&mapped->currencies);
    buffer_free(&mapped->preset);
}

void mapping_free(struct mapping *mapping)
{
    for (size_t i = 0; i < mapping->column_count; i++)
        free_column(&mapping->columns[i]);
    if (mapping->stored && mapping->stored != mapping)
        mapping_free(mapping->stored);
    free(mapping->columns);
    free(mapping->scratch);
    strings_free(&mapping->fields);
    if (!mapping->borrows_resource)
        resource_free(mapping->resource);
    free(mapping);
}

const struct mapped_column *mapping_find(const struct mapping *mapping, const char *column)
{
    for (size_t i = 0; i < mapping->column_count; i++)
        if (strcmp(mapping->columns[i].column->name, column) == 0)
            return &mapping->columns[i];
    return NULL;
}

bool mapping_has_all(const struct mapping *mapping, const struct strings *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (!mapping_find(mapping, columns->items[i]))
            return false;
    return true;
}

char *mapping_session_sql(const struct mapping *mapping)
{
    /* Triggers and defaults see these too, so set no more than the casts need. */
    CLEANUP(buffer_free) struct buffer sql = { 0 };
    if (!mapping->can_copy || mapping->stored != mapping)
        buffer_printf(&sql, SQL_PLAIN_STYLES ";");
    int32_t offset = 0;
    CLEANUP(freep) char *zone = mapping->zoned ? db_literal(zone_of(mapping->zoned)) : NULL;
    /* Given as text, an offset would be counted westwards. */
    if (zone && spelling_fixed_offset(mapping->zoned->conversion.spelling, &offset))
        buffer_printf(&sql, "SET LOCAL TIME ZONE INTERVAL '%c%d:%02d:%02d';", offset < 0 ? '-' : '+',
                      abs(offset) / 3600, abs(offset) / 60 % 60, abs(offset) % 60);
    else if (zone)
        buffer_printf(&sql, "SET LOCAL TIME ZONE %s;", zone);
    return string_copy(buffer_string(&sql));
}
