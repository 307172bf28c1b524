#include "common/read/multifile.h"

#include <inttypes.h>
#include <stdio.h>

const char *multifile_line_show(uint64_t line, char out[static MULTIFILE_LINE_SHOWN_SIZE])
{
    if (multifile_file(line) == 1)
        snprintf(out, MULTIFILE_LINE_SHOWN_SIZE, "%" PRIu64, multifile_line(line));
    else
        snprintf(out, MULTIFILE_LINE_SHOWN_SIZE, "%" PRIu64 " of file %" PRIu64, multifile_line(line),
                 multifile_file(line));
    return out;
}

static bool expects(void *context, const char *name)
{
    return sink_expects(((struct multifile *)context)->sink, name);
}

static bool pass_first_header(struct multifile *multifile, const struct feed_header *header,
                              struct error *err)
{
    struct feed_header own = *header;
    own.point_is_usual = multifile->point_is_usual = header->point_is_usual && !multifile->doubts_point;
    if (!multifile->sink->header(multifile->sink->context, &own, err))
        return false;
    strings_free(&multifile->names);
    multifile->shapes = reallocate(multifile->shapes, header->count + 1, sizeof *multifile->shapes);
    multifile->places = reallocate(multifile->places, header->count + 1, sizeof *multifile->places);
    multifile->fields = reallocate(multifile->fields, header->count + 1, sizeof *multifile->fields);
    multifile->is_number = reallocate(multifile->is_number, header->count + 1, sizeof *multifile->is_number);
    for (size_t i = 0; i < header->count; i++) {
        strings_add(&multifile->names, header->names[i]);
        multifile->shapes[i] = header->shapes[i];
    }
    multifile->leader = header->has_no_records ? 0 : multifile->number;
    multifile->first_path = multifile->path;
    multifile->corrects_run = header->corrects_run;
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

static bool place_fields(struct multifile *multifile, const struct feed_header *header, struct error *err)
{
    for (size_t i = 0; i < multifile->names.count; i++) {
        multifile->places[i] = NOT_FOUND;
        if (multifile->shapes[i] == FEED_UNUSED)
            continue;
        multifile->places[i] = find_place(&multifile->names, i, header);
        if (multifile->places[i] == NOT_FOUND && multifile->all_names)
            continue;
        if (multifile->places[i] == NOT_FOUND)
            return fail(err, ERROR_FAILED,
                        "it lacks the field \"%s\", which %s has; give all files the same fields",
                        TEXT_SHOW(text_of(multifile->names.items[i])), multifile->first_path);
        header->shapes[multifile->places[i]] = multifile->shapes[i];
    }
    return true;
}

/*
 * Fails on an expected field that the leader lacks: the sink never heard of it, so its values would be lost.
 */
static bool check_nothing_new(struct multifile *multifile, const struct feed_header *header,
                              struct error *err)
{
    for (size_t i = 0; i < header->count; i++) {
        bool is_known = header->shapes[i] != FEED_UNUSED || !expects(multifile, header->names[i]);
        for (size_t j = 0; j < multifile->names.count && !is_known; j++)
            is_known = is_alike(multifile->names.items[j], header->names[i]);
        if (!is_known)
            return fail(err, ERROR_FAILED,
                        "it has the field \"%s\", which %s lacks; give all files the same fields",
                        TEXT_SHOW(text_of(header->names[i])), multifile->first_path);
    }
    return true;
}

/*
 * A reader may start its file over, but the sink cannot forget the records of just one file. So those that
 * it has had are skipped the second time, which is sound only if the records are still at the same path.
 */
static bool resume_file(struct multifile *multifile, const struct feed_header *header, struct error *err)
{
    const char *records = header->records ? header->records : "";
    if (multifile->passed && strcmp(records, multifile->records) != 0)
        return fail(err, ERROR_FAILED, "it holds several lists that may be the feed; set `records`");
    free(multifile->records);
    multifile->records = string_copy(records);
    multifile->seen = 0;
    return true;
}

/* Whether the current file has any field that the import takes. */
static bool has_wanted_field(const struct multifile *multifile)
{
    for (size_t i = 0; i < multifile->names.count; i++)
        if (multifile->places[i] != NOT_FOUND)
            return true;
    return false;
}

/* The sink hears of the fields of all pages. Those that this page lacks are absent from its records. */
static bool take_page_header(struct multifile *multifile, const struct feed_header *header, struct error *err)
{
    if (!multifile->leader || multifile->number == multifile->leader) {
        CLEANUP(freep) enum feed_shape *shapes = allocate(multifile->all_names->count + 1, sizeof *shapes);
        struct feed_header whole = *header;
        whole.names = (const char *const *)multifile->all_names->items;
        whole.count = multifile->all_names->count;
        whole.shapes = shapes;
        if (!pass_first_header(multifile, &whole, err))
            return false;
    }
    return resume_file(multifile, header, err) && place_fields(multifile, header, err) &&
           (multifile->number == multifile->leader || has_wanted_field(multifile) ||
            fail(err, ERROR_FAILED,
                 "it has none of the fields that are imported, so it may be an error message; run again "
                 "later, "
                 "or ask the supplier"));
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct multifile *multifile = context;
    if (multifile->all_names && !header->has_no_records)
        return take_page_header(multifile, header, err);
    if (!multifile->leader || multifile->number == multifile->leader)
        return pass_first_header(multifile, header, err);
    if (header->has_no_records)
        return true;
    if (header->corrects_run != multifile->corrects_run)
        return fail(err, ERROR_FAILED, "it or %s holds a run's rejects; import those alone, with --file",
                    multifile->first_path);
    /* The sink has assumed a decimal point, which this file puts in doubt. Start over without that. */
    if (multifile->point_is_usual && !header->point_is_usual) {
        multifile->must_restart = multifile->doubts_point = true;
        return fail(err, ERROR_FAILED, "its numbers may be spelt otherwise than those before it");
    }
    return resume_file(multifile, header, err) && place_fields(multifile, header, err) &&
           check_nothing_new(multifile, header, err);
}

static void reorder(struct multifile *multifile, struct feed_record *record)
{
    for (size_t i = 0; i < multifile->names.count; i++) {
        size_t place = multifile->places[i];
        multifile->fields[i] = place == NOT_FOUND ? (struct text){ 0 } : record->fields[place];
        multifile->is_number[i] = place != NOT_FOUND && record->is_number && record->is_number[place];
    }
    record->fields = multifile->fields;
    record->is_number = record->is_number ? multifile->is_number : NULL;
}

static enum feed_next take_record(void *context, const struct feed_record *record, struct error *err)
{
    struct multifile *multifile = context;
    struct feed_record own = *record;
    if (multifile->number != multifile->leader) {
        if (multifile->has_enough || ++multifile->seen <= multifile->passed)
            return multifile->has_enough ? FEED_ENOUGH : FEED_MORE;
        multifile->passed++;
    }
    if (multifile->number != multifile->leader || multifile->all_names)
        reorder(multifile, &own);
    if (multifile->number > 1)
        own.line += (uint64_t)multifile->number * MULTIFILE_LINES_PER_FILE;
    enum feed_next next = multifile->sink->record(multifile->sink->context, &own, err);
    multifile->has_enough = next == FEED_ENOUGH;
    return next;
}

struct feed_sink multifile_begin_file(struct multifile *multifile, const char *path, size_t number)
{
    multifile->path = path;
    multifile->number = number;
    multifile->passed = 0;
    if (number == 1)
        multifile->leader = 0;
    multifile->must_restart = false;
    struct feed_sink sink = *multifile->sink;
    sink.context = multifile;
    sink.expects = sink.expects ? expects : NULL;
    sink.header = take_header;
    sink.record = take_record;
    return sink;
}

void multifile_free(struct multifile *multifile)
{
    strings_free(&multifile->names);
    free(multifile->records);
    free(multifile->shapes);
    free(multifile->places);
    free(multifile->fields);
    free(multifile->is_number);
}
