#include "common/feed/series.h"

#include <inttypes.h>
#include <stdio.h>

const char *series_line_show(uint64_t line, char out[static SERIES_LINE_SHOWN_SIZE])
{
    if (series_file(line) == 1)
        snprintf(out, SERIES_LINE_SHOWN_SIZE, "%" PRIu64, series_line(line));
    else
        snprintf(out, SERIES_LINE_SHOWN_SIZE, "%" PRIu64 " of file %" PRIu64, series_line(line),
                 series_file(line));
    return out;
}

static bool expects(void *context, const char *name)
{
    const struct feed_sink *sink = ((struct series *)context)->sink;
    return sink->expects && sink->expects(sink->context, name);
}

static bool pass_first_header(struct series *series, const struct feed_header *header, struct error *err)
{
    struct feed_header own = *header;
    own.point_is_usual = series->point_is_usual = header->point_is_usual && !series->doubts_point;
    if (!series->sink->header(series->sink->context, &own, err))
        return false;
    strings_free(&series->names);
    series->shapes = reallocate(series->shapes, header->count + 1, sizeof *series->shapes);
    series->places = reallocate(series->places, header->count + 1, sizeof *series->places);
    series->fields = reallocate(series->fields, header->count + 1, sizeof *series->fields);
    series->is_number = reallocate(series->is_number, header->count + 1, sizeof *series->is_number);
    for (size_t i = 0; i < header->count; i++) {
        strings_add(&series->names, header->names[i]);
        series->shapes[i] = header->shapes[i];
    }
    series->leader = header->has_no_records ? 0 : series->number;
    series->first_path = series->path;
    series->corrects_run = header->corrects_run;
    return true;
}

static bool is_alike(const char *name, const char *other)
{
    CLEANUP(freep) char *a = name_fold(name), *b = name_fold(other);
    return *a && strcmp(a, b) == 0;
}

/* Repeated names pair off in their order. A name in another case or spacing will do if only one is alike. */
static size_t find_place(const struct strings *names, size_t wanted, const struct feed_header *header)
{
    const char *name = names->items[wanted];
    size_t earlier = 0, alike = 0, place = NOT_FOUND;
    for (size_t i = 0; i < wanted; i++)
        earlier += strcmp(names->items[i], name) == 0;
    for (size_t i = 0, same = 0; i < header->count; i++)
        if (strcmp(header->names[i], name) == 0 && same++ == earlier)
            return i;
    for (size_t i = 0; i < header->count; i++) {
        if (!strings_has(names, header->names[i]) && is_alike(header->names[i], name)) {
            place = i;
            alike++;
        }
    }
    return alike == 1 && !earlier ? place : NOT_FOUND;
}

static bool place_fields(struct series *series, const struct feed_header *header, struct error *err)
{
    for (size_t i = 0; i < series->names.count; i++) {
        series->places[i] = NOT_FOUND;
        if (series->shapes[i] == FEED_UNUSED)
            continue;
        series->places[i] = find_place(&series->names, i, header);
        if (series->places[i] == NOT_FOUND && series->all_names)
            continue;
        if (series->places[i] == NOT_FOUND)
            return fail(err, ERROR_FAILED,
                        "it lacks the field \"%s\", which %s has; give all files the same fields",
                        TEXT_SHOW(text_of(series->names.items[i])), series->first_path);
        header->shapes[series->places[i]] = series->shapes[i];
    }
    return true;
}

/* The sink has not heard of such a field, so its values would be lost in silence. */
static bool check_nothing_new(struct series *series, const struct feed_header *header, struct error *err)
{
    for (size_t i = 0; i < header->count; i++) {
        bool is_known = header->shapes[i] != FEED_UNUSED || !expects(series, header->names[i]);
        for (size_t j = 0; j < series->names.count && !is_known; j++)
            is_known = is_alike(series->names.items[j], header->names[i]);
        if (!is_known)
            return fail(err, ERROR_FAILED,
                        "it has the field \"%s\", which %s lacks; give all files the same fields",
                        TEXT_SHOW(text_of(header->names[i])), series->first_path);
    }
    return true;
}

/* If a reader starts its file over, the sink keeps what it has had: it cannot forget just one file. */
static bool resume_file(struct series *series, const struct feed_header *header, struct error *err)
{
    const char *records = header->records ? header->records : "";
    if (series->passed && strcmp(records, series->records) != 0)
        return fail(err, ERROR_FAILED, "it holds several lists that may be the feed; set `records`");
    free(series->records);
    series->records = string_copy(records);
    series->seen = 0;
    return true;
}

static bool has_wanted_field(const struct series *series)
{
    for (size_t i = 0; i < series->names.count; i++)
        if (series->places[i] != NOT_FOUND)
            return true;
    return false;
}

/* The sink hears of the fields of all pages. Those that this page lacks are absent from its records. */
static bool take_page_header(struct series *series, const struct feed_header *header, struct error *err)
{
    if (!series->leader || series->number == series->leader) {
        CLEANUP(freep) enum feed_shape *shapes = allocate(series->all_names->count + 1, sizeof *shapes);
        struct feed_header whole = *header;
        whole.names = (const char *const *)series->all_names->items;
        whole.count = series->all_names->count;
        whole.shapes = shapes;
        if (!pass_first_header(series, &whole, err))
            return false;
    }
    return resume_file(series, header, err) && place_fields(series, header, err) &&
           (series->number == series->leader || has_wanted_field(series) ||
            fail(err, ERROR_FAILED,
                 "it has none of the fields that are imported, so it may be an error message; run again "
                 "later, "
                 "or ask the supplier"));
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct series *series = context;
    if (series->all_names && !header->has_no_records)
        return take_page_header(series, header, err);
    if (!series->leader || series->number == series->leader)
        return pass_first_header(series, header, err);
    if (header->has_no_records)
        return true;
    if (header->corrects_run != series->corrects_run)
        return fail(err, ERROR_FAILED, "it or %s holds a run's rejects; import those alone, with --file",
                    series->first_path);
    if (series->point_is_usual && !header->point_is_usual) {
        series->must_restart = series->doubts_point = true;
        return fail(err, ERROR_FAILED, "its numbers may be spelt otherwise than those before it");
    }
    return resume_file(series, header, err) && place_fields(series, header, err) &&
           check_nothing_new(series, header, err);
}

static void reorder(struct series *series, struct feed_record *record)
{
    for (size_t i = 0; i < series->names.count; i++) {
        size_t place = series->places[i];
        series->fields[i] = place == NOT_FOUND ? (struct text){ 0 } : record->fields[place];
        series->is_number[i] = place != NOT_FOUND && record->is_number && record->is_number[place];
    }
    record->fields = series->fields;
    record->is_number = record->is_number ? series->is_number : NULL;
}

static enum feed_next take_record(void *context, const struct feed_record *record, struct error *err)
{
    struct series *series = context;
    struct feed_record own = *record;
    if (series->number != series->leader) {
        if (series->has_enough || ++series->seen <= series->passed)
            return series->has_enough ? FEED_ENOUGH : FEED_MORE;
        series->passed++;
    }
    if (series->number != series->leader || series->all_names)
        reorder(series, &own);
    if (series->number > 1)
        own.line += (uint64_t)series->number * SERIES_LINES_PER_FILE;
    enum feed_next next = series->sink->record(series->sink->context, &own, err);
    series->has_enough = next == FEED_ENOUGH;
    return next;
}

struct feed_sink series_begin_file(struct series *series, const char *path, size_t number)
{
    series->path = path;
    series->number = number;
    series->passed = 0;
    if (number == 1)
        series->leader = 0;
    series->must_restart = false;
    struct feed_sink sink = *series->sink;
    sink.context = series;
    sink.expects = sink.expects ? expects : NULL;
    sink.header = take_header;
    sink.record = take_record;
    return sink;
}

void series_free(struct series *series)
{
    strings_free(&series->names);
    free(series->records);
    free(series->shapes);
    free(series->places);
    free(series->fields);
    free(series->is_number);
}
