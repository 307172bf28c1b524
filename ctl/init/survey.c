#include "ctl/init/survey.h"

#include <sys/param.h>
#include <xxhash.h>

enum { ROW_BYTES = SURVEY_KEY_CANDIDATES * sizeof(uint64_t), BLOCK_BYTES = 2048 * ROW_BYTES };

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->field_count; i++)
        free(survey->fields[i].name);
    free(survey->fields);
    free(survey->format);
    free(survey->records);
    free(survey->first_problem);
    spool_free(&survey->hashes);
    buffer_free(&survey->pending);
    buffer_free(&survey->wrapped);
    list_reader_free(&survey->outer);
    list_reader_free(&survey->inner);
    *survey = (struct survey){ 0 };
}

/* Half of them by their names, and the rest from the left. */
static void choose_candidates(struct survey *survey)
{
    CLEANUP(freep) size_t *ranks = allocate(survey->field_count, sizeof *ranks);
    for (size_t i = 0; i < survey->field_count; i++)
        ranks[i] = guess_identifier_rank(survey->fields[i].name);
    while (survey->candidate_count < MIN(survey->field_count, SURVEY_KEY_CANDIDATES)) {
        bool by_name = survey->candidate_count < SURVEY_KEY_CANDIDATES / 2;
        size_t best = NOT_FOUND;
        for (size_t i = 0; i < survey->field_count; i++)
            if (survey->fields[i].candidate == NOT_FOUND &&
                (best == NOT_FOUND || (by_name && ranks[i] < ranks[best])))
                best = i;
        survey->fields[best].candidate = survey->candidate_count;
        survey->candidates[survey->candidate_count++] = best;
    }
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct survey *survey = context;
    survey_free(survey);
    survey->format = string_copy(header->format);
    survey->records = string_copy(header->records);
    survey->point_is_usual = header->point_is_usual;
    survey->shape = feed_has_structure(header) ? FEED_JSON : FEED_SINGLE;
    for (size_t i = 0; i < header->count; i++) {
        header->shapes[i] = strcmp(header->names[i], "#text") == 0 ? FEED_SINGLE : survey->shape;
        *APPEND(survey->fields, survey->field_count) =
            (struct surveyed_field){ string_copy(header->names[i]), .candidate = NOT_FOUND };
    }
    choose_candidates(survey);
    return header->count ||
           fail(err, ERROR_FAILED, "the feed has no records to learn from; give one that has");
}

static void note_problem(struct survey *survey, uint64_t line, const char *field, const char *problem)
{
    if (!survey->first_problem)
        survey->first_problem = string_format("line %llu%s%s: %s", (unsigned long long)line,
                                              field ? ", " : "", field ? field : "", problem);
}

static bool take_list(struct survey *survey, struct surveyed_field *field, struct text list)
{
    if (!list_open(&survey->inner, list, &(struct conversion){ 0 }))
        return false;
    field->has_lists = true;
    for (struct list_item item; list_next(&survey->inner, &item);) {
        field->has_subtrees |= item.kind == ITEM_NESTED;
        if (item.kind != ITEM_NESTED && item.kind != ITEM_NULL)
            guess_add(&field->guess, item.text, item.kind == ITEM_LITERAL);
    }

    return true;
}

static bool open_value(struct survey *survey, struct text json, struct list_item *item)
{
    survey->wrapped.length = 0;
    buffer_add_byte(&survey->wrapped, '[');
    buffer_add_text(&survey->wrapped, json);
    buffer_add_byte(&survey->wrapped, ']');
    return list_open(&survey->outer, buffer_text(&survey->wrapped), &(struct conversion){ 0 }) &&
           list_next(&survey->outer, item);
}

/* An XML element with attributes has its text as its last member. The attributes are fields of their own. */
static bool open_own_text(struct survey *survey, struct text json, struct list_item *item)
{
    static const char key[] = "\"#text\":";
    const char *end = json.data + json.length - 1, *found = memmem(json.data, json.length, key, strlen(key));
    return found && strcmp(survey->format, "xml") == 0 &&
           open_value(survey, (struct text){ found + strlen(key), (size_t)(end - found) - strlen(key) },
                      item);
}

/* False if it is not text that PostgreSQL could hold. */
static bool take_value(struct survey *survey, struct surveyed_field *field, struct text value, bool is_number)
{
    struct list_item item = { is_number ? ITEM_LITERAL : ITEM_STRING, value };
    enum feed_shape shape = strcmp(field->name, "#text") == 0 ? FEED_SINGLE : survey->shape;
    if (value.length && shape != FEED_SINGLE && value.data[0] == '[')
        return take_list(survey, field, value);
    if (value.length && shape == FEED_JSON && !open_own_text(survey, value, &item) &&
        !open_value(survey, value, &item))
        return false;
    field->has_subtrees |= item.kind == ITEM_NESTED;
    field->has_gaps |= item.kind == ITEM_NULL || !text_trim(item.text).length;
    if (item.kind != ITEM_NESTED && item.kind != ITEM_NULL)
        guess_add(&field->guess, item.text, item.kind == ITEM_LITERAL);
    return text_valid_length(item.text) == item.text.length;
}

static bool flush(struct survey *survey, struct error *err)
{
    bool written = spool_append(&survey->hashes, buffer_text(&survey->pending), err);
    survey->pending.length = 0;
    return written;
}

static enum feed_next take_record(void *context, const struct feed_record *record, struct error *err)
{
    struct survey *survey = context;
    if (record->problem) {
        note_problem(survey, record->line, NULL, record->problem);
        survey->bad_rows++;
        return FEED_MORE;
    }
    uint64_t hashes[SURVEY_KEY_CANDIDATES] = { 0 };
    bool good = true;
    for (size_t i = 0; i < survey->field_count; i++) {
        struct surveyed_field *field = &survey->fields[i];
        if (!take_value(survey, field, record->fields[i], record->is_number && record->is_number[i])) {
            note_problem(survey, record->line, field->name, "it is not UTF-8 text; set encoding");
            good = false;
        }
        if (field->candidate != NOT_FOUND)
            hashes[field->candidate] = XXH3_64bits(record->fields[i].data, record->fields[i].length);
    }
    survey->rows++;
    survey->bad_rows += !good;
    buffer_add(&survey->pending, hashes, sizeof hashes);
    return survey->pending.length < BLOCK_BYTES || flush(survey, err) ? FEED_MORE : FEED_FAILED;
}

bool survey_feed(struct survey *survey, const struct feed_settings *settings, struct error *err)
{
    struct feed_sink sink = { survey, .header = take_header, .record = take_record,
                              .waiter.tick = stop_tick };
    return feed_read(settings, &sink, err) && flush(survey, err);
}

static int by_value(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

bool survey_distinct(const struct survey *survey, unsigned candidates, uint64_t *count, struct error *err)
{
    CLEANUP(freep) uint64_t *keys = allocate(survey->rows + 1, sizeof *keys);
    CLEANUP(buffer_free) struct buffer block = { 0 };
    for (uint64_t at = 0; at < survey->hashes.size; at += ROW_BYTES) {
        if (at % BLOCK_BYTES == 0 &&
            !spool_read(&survey->hashes, at, MIN(survey->hashes.size - at, BLOCK_BYTES), &block, err))
            return false;
        const char *row = block.data + at % BLOCK_BYTES;
        for (size_t i = 0; i < survey->candidate_count; i++)
            if (candidates & 1U << i)
                keys[at / ROW_BYTES] =
                    XXH3_64bits_withSeed(row + i * sizeof *keys, sizeof *keys, keys[at / ROW_BYTES]);
    }
    qsort(keys, survey->rows, sizeof *keys, by_value);
    *count = 0;
    for (uint64_t i = 0; i < survey->rows; i++)
        *count += !i || keys[i] != keys[i - 1];
    return true;
}
