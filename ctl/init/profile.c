#include "ctl/init/profile.h"

#include <sys/param.h>
#include <xxhash.h>

enum { ROW_BYTES = PROFILE_KEY_CANDIDATES * sizeof(uint64_t), BLOCK_BYTES = 2048 * ROW_BYTES };

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->field_count; i++)
        free(profile->fields[i].name);
    free(profile->fields);
    free(profile->format);
    free(profile->records);
    free(profile->first_problem);
    spool_free(&profile->hashes);
    buffer_free(&profile->pending);
    buffer_free(&profile->wrapped);
    list_reader_free(&profile->outer);
    list_reader_free(&profile->inner);
    *profile = (struct profile){ 0 };
}

/* Chooses the fields that may form the key: half by their names, and the rest from the left. */
static void choose_candidates(struct profile *profile)
{
    CLEANUP(freep) size_t *ranks = allocate(profile->field_count, sizeof *ranks);
    for (size_t i = 0; i < profile->field_count; i++)
        ranks[i] = naming_identifier_rank(profile->fields[i].name);
    while (profile->candidate_count < MIN(profile->field_count, PROFILE_KEY_CANDIDATES)) {
        bool by_name = profile->candidate_count < PROFILE_KEY_CANDIDATES / 2;
        size_t best = NOT_FOUND;
        for (size_t i = 0; i < profile->field_count; i++)
            if (profile->fields[i].candidate == NOT_FOUND &&
                (best == NOT_FOUND || (by_name && ranks[i] < ranks[best])))
                best = i;
        profile->fields[best].candidate = profile->candidate_count++;
    }
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct profile *profile = context;
    profile_free(profile);
    profile->format = string_copy(header->format);
    profile->records = string_copy(header->records);
    profile->point_is_usual = header->point_is_usual;
    profile->shape = feed_has_structure(header) ? FEED_JSON : FEED_SINGLE;
    for (size_t i = 0; i < header->count; i++) {
        header->shapes[i] = strcmp(header->names[i], "#text") == 0 ? FEED_SINGLE : profile->shape;
        *APPEND(profile->fields, profile->field_count) =
            (struct field_profile){ string_copy(header->names[i]), .candidate = NOT_FOUND };
    }
    choose_candidates(profile);
    return header->count ||
           fail(err, ERROR_FAILED, "the feed has no records to learn from; give one that has");
}

static void note_problem(struct profile *profile, uint64_t line, const char *field, const char *problem)
{
    if (!profile->first_problem)
        profile->first_problem = string_format("line %llu%s%s: %s", (unsigned long long)line,
                                               field ? ", " : "", field ? field : "", problem);
}

static bool take_list(struct profile *profile, struct field_profile *field, struct text list)
{
    if (!list_open(&profile->inner, list, &(struct conversion){ 0 }))
        return false;
    field->has_lists = true;
    for (struct list_item item; list_next(&profile->inner, &item);) {
        field->has_subtrees |= item.kind == ITEM_NESTED;
        if (item.kind != ITEM_NESTED && item.kind != ITEM_NULL)
            guess_add(&field->guess, item.text, item.kind == ITEM_LITERAL);
    }

    return true;
}

/* Parses one JSON value, by wrapping it in brackets for the list reader. */
static bool open_value(struct profile *profile, struct text json, struct list_item *item)
{
    profile->wrapped.length = 0;
    buffer_add_byte(&profile->wrapped, '[');
    buffer_add_text(&profile->wrapped, json);
    buffer_add_byte(&profile->wrapped, ']');
    return list_open(&profile->outer, buffer_text(&profile->wrapped), &(struct conversion){ 0 }) &&
           list_next(&profile->outer, item);
}

/* An XML element with attributes has its text as its last member. The attributes are fields of their own. */
static bool open_own_text(struct profile *profile, struct text json, struct list_item *item)
{
    static const char key[] = "\"#text\":";
    const char *end = json.data + json.length - 1, *found = memmem(json.data, json.length, key, strlen(key));
    return found && strcmp(profile->format, "xml") == 0 &&
           open_value(profile, (struct text){ found + strlen(key), (size_t)(end - found) - strlen(key) },
                      item);
}

/* False if it is not text that PostgreSQL could hold. */
static bool take_value(struct profile *profile, struct field_profile *field, struct text value,
                       bool is_number)
{
    struct list_item item = { is_number ? ITEM_LITERAL : ITEM_STRING, value };
    enum feed_shape shape = strcmp(field->name, "#text") == 0 ? FEED_SINGLE : profile->shape;
    if (value.length && shape != FEED_SINGLE && value.data[0] == '[')
        return take_list(profile, field, value);
    if (value.length && shape == FEED_JSON && !open_own_text(profile, value, &item) &&
        !open_value(profile, value, &item))
        return false;
    field->has_subtrees |= item.kind == ITEM_NESTED;
    field->has_gaps |= item.kind == ITEM_NULL || !text_trim(item.text).length;
    if (item.kind != ITEM_NESTED && item.kind != ITEM_NULL)
        guess_add(&field->guess, item.text, item.kind == ITEM_LITERAL);
    return text_valid_length(item.text) == item.text.length;
}

static bool flush(struct profile *profile, struct error *err)
{
    bool written = spool_append(&profile->hashes, buffer_text(&profile->pending), err);
    profile->pending.length = 0;
    return written;
}

static enum feed_next take_record(void *context, const struct feed_record *record, struct error *err)
{
    struct profile *profile = context;
    if (record->problem) {
        note_problem(profile, record->line, NULL, record->problem);
        profile->bad_rows++;
        return FEED_MORE;
    }
    uint64_t hashes[PROFILE_KEY_CANDIDATES] = { 0 };
    bool good = true;
    for (size_t i = 0; i < profile->field_count; i++) {
        struct field_profile *field = &profile->fields[i];
        if (!take_value(profile, field, record->fields[i], record->is_number && record->is_number[i])) {
            note_problem(profile, record->line, field->name, "it is not UTF-8 text; set encoding");
            good = false;
        }
        if (field->candidate != NOT_FOUND)
            hashes[field->candidate] = XXH3_64bits(record->fields[i].data, record->fields[i].length);
    }
    profile->rows++;
    profile->bad_rows += !good;
    buffer_add(&profile->pending, hashes, sizeof hashes);
    return profile->pending.length < BLOCK_BYTES || flush(profile, err) ? FEED_MORE : FEED_FAILED;
}

bool profile_feed(struct profile *profile, const struct feed_settings *settings, struct error *err)
{
    struct feed_sink sink = { profile, .header = take_header, .record = take_record,
                              .waiter.tick = stop_tick };
    return feed_read(settings, &sink, err) && flush(profile, err);
}

static int by_value(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

bool profile_distinct(const struct profile *profile, unsigned candidates, uint64_t *count, struct error *err)
{
    CLEANUP(freep) uint64_t *keys = allocate(profile->rows + 1, sizeof *keys);
    CLEANUP(buffer_free) struct buffer block = { 0 };
    for (uint64_t at = 0; at < profile->hashes.size; at += ROW_BYTES) {
        if (at % BLOCK_BYTES == 0 &&
            !spool_read(&profile->hashes, at, MIN(profile->hashes.size - at, BLOCK_BYTES), &block, err))
            return false;
        const char *row = block.data + at % BLOCK_BYTES;
        for (size_t i = 0; i < profile->candidate_count; i++)
            if (candidates & 1U << i)
                keys[at / ROW_BYTES] =
                    XXH3_64bits_withSeed(row + i * sizeof *keys, sizeof *keys, keys[at / ROW_BYTES]);
    }
    qsort(keys, profile->rows, sizeof *keys, by_value);
    *count = 0;
    for (uint64_t i = 0; i < profile->rows; i++)
        *count += !i || keys[i] != keys[i - 1];
    return true;
}
