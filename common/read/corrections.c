#include "common/read/corrections.h"

#include "common/read/byte_marks.h"

#include <ctype.h>
#include <xxhash.h>

enum { OWN_COLUMNS = 3, DIGITS_SHOWN_IN_FULL = 11 };

#define STILL_BROKEN                                                                                        \
    "the row was broken and is unchanged, so its values may be wrong; correct them, or if they are right, " \
    "empty its feedd_error cell"

static size_t count_digits(struct text text, size_t from)
{
    size_t end = from;
    while (end < text.length && isdigit((uint8_t)text.data[end]))
        end++;
    return end - from;
}

/*
 * A spreadsheet reads 1.234 and 03/04/2000 by its own conventions, which may not be the run's, and takes
 * 3-4 for a date and 12E3 for a number. A workbook keeps only the result.
 */
static bool has_two_readings(struct text value, size_t digits)
{
    char mark = value.data[digits];
    size_t second = count_digits(value, digits + 1), end = digits + 1 + second;
    if (!digits || !second)
        return false;
    if (end < value.length)
        return digits <= 2 && second <= 2 && value.data[end] == mark && strchr("./-", mark);
    if (mark == '.' || mark == ',')
        return digits <= 3 && second == 3;
    return mark == 'e' || mark == 'E' || mark == '-' || mark == '/';
}

static bool needs_guard(struct text value)
{
    struct text trimmed = text_trim(value);
    if (!trimmed.length)
        return false;
    size_t digits = count_digits(trimmed, 0);
    if (digits == trimmed.length)
        return digits > DIGITS_SHOWN_IN_FULL || (digits > 1 && trimmed.data[0] == '0');
    return has_two_readings(trimmed, digits) || value.data[0] == '\t' || value.data[0] == '\r' ||
           (trimmed.data[0] && strchr("=+-@'", trimmed.data[0]));
}

void corrections_guard(struct text value, struct buffer *out)
{
    if (needs_guard(value))
        buffer_add_byte(out, '\'');
    buffer_add_text(out, value);
}

/* A leading apostrophe is always corrections_guard's, since a value that starts with one gets a second. */
static struct text unguarded(struct text cell)
{
    return cell.length && cell.data[0] == '\'' ? skip_bytes(cell, 1) : cell;
}

/* Appends a value as a spreadsheet would save it, as 12.5 for 12,50, so that saving is no correction. */
static void add_as_saved(struct text value, struct buffer *out)
{
    size_t digits = count_digits(value, 0), end = value.length;
    if (!digits || digits + 1 + count_digits(value, digits + 1) != end ||
        (value.data[digits] != '.' && value.data[digits] != ',')) {
        buffer_add_text(out, value);
        return;
    }
    while (value.data[end - 1] == '0')
        end--;
    buffer_add(out, value.data, digits);
    if (end > digits + 1)
        buffer_printf(out, ".%.*s", (int)(end - digits - 1), value.data + digits + 1);
}

/* `as_written` gives the digest that release 0.1.0 put in its files, over the values as they stand. */
static void add_seal(const struct text *fields, size_t count, bool as_written, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer value = { 0 };
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++, value.length = 0) {
        if (as_written)
            buffer_add_text(&value, text_trim(fields[i]));
        else
            add_as_saved(text_trim(fields[i]), &value);
        hash = XXH3_64bits_withSeed(value.data, value.length, hash);
    }
    buffer_printf(out, " [%08x]", (unsigned)hash);
}

void corrections_seal(const struct text *fields, size_t count, struct buffer *out)
{
    add_seal(fields, count, false, out);
}

bool corrections_recognize(struct text start)
{
    size_t quote = start.length && start.data[0] == '"', length = strlen(CORRECTIONS_LINE);
    return start.length >= quote + length && strncasecmp(start.data + quote, CORRECTIONS_LINE, length) == 0;
}

struct corrections_filter {
    const struct feed_sink *sink;
    struct text *fields;
    struct buffer *restored; /* for each field */
    size_t count;
    char problem[PROBLEM_BYTES];
};

static bool expects(void *context, const char *name)
{
    (void)context;
    return strncasecmp(name, "feedd_", strlen("feedd_")) == 0;
}

static bool pass_header(void *context, const struct feed_header *header, struct error *err)
{
    struct corrections_filter *filter = context;
    const char *number =
        header->count >= OWN_COLUMNS ? strpbrk(header->names[OWN_COLUMNS - 1], "123456789") : NULL;
    if (!number || !expects(NULL, header->names[OWN_COLUMNS - 1]))
        return fail(err, ERROR_FAILED,
                    "this file of rejects no longer names its run; keep its first three columns "
                    "as feeddctl wrote them");
    filter->count = header->count - OWN_COLUMNS;
    filter->fields = allocate(filter->count, sizeof *filter->fields);
    filter->restored = allocate(filter->count, sizeof *filter->restored);
    CLEANUP(freep) const char **names = allocate(filter->count, sizeof *names);
    for (size_t i = 0; i < filter->count; i++)
        names[i] = unguarded(text_of(header->names[OWN_COLUMNS + i])).data;
    struct feed_header own = { .names = names,
                               .count = filter->count,
                               .shapes = header->shapes + OWN_COLUMNS,
                               .format = header->format,
                               .corrects_run = strtoll(number, NULL, 10) };
    return filter->sink->header(filter->sink->context, &own, err);
}

static bool has_seal(const struct corrections_filter *filter, struct text error, bool as_written)
{
    CLEANUP(buffer_free) struct buffer seal = { 0 };
    add_seal(filter->fields, filter->count, as_written, &seal);
    return error.length && memmem(error.data, error.length, seal.data, seal.length);
}

/*
 * Reports bad characters here, because the later check of values would accept U+FFFD, and would advise
 * `encoding`, which does not apply to this file.
 */
static struct text restore_value(struct corrections_filter *filter, size_t place, struct text cell)
{
    struct text value = byte_marks_read(unguarded(cell), &filter->restored[place]);
    if (value.length && (has_replacement_character(cell) || text_valid_length(value) != value.length))
        problem_note(filter->problem,
                     "\"%s\" has a character that could not be read; type the right one and save the file as "
                     "UTF-8, or set `encoding` and import the feed itself again",
                     TEXT_SHOW(value));
    return value;
}

static enum feed_next pass_record(void *context, const struct feed_record *record, struct error *err)
{
    struct corrections_filter *filter = context;
    *filter->problem = '\0';
    for (size_t i = 0; i < filter->count; i++)
        filter->fields[i] = restore_value(filter, i, record->fields[OWN_COLUMNS + i]);
    struct feed_record own = *record;
    own.fields = filter->fields;
    own.is_number = record->is_number ? record->is_number + OWN_COLUMNS : NULL;
    struct text error = record->fields[OWN_COLUMNS - 1];
    if (!own.problem && (has_seal(filter, error, false) || has_seal(filter, error, true)))
        own.problem = STILL_BROKEN;
    if (!own.problem && *filter->problem)
        own.problem = filter->problem;
    return filter->sink->record(filter->sink->context, &own, err);
}

bool corrections_read(bool (*read)(void *file, const struct feed_sink *sink, struct error *err), void *file,
                      const struct feed_sink *sink, struct error *err)
{
    struct corrections_filter filter = { .sink = sink };
    struct feed_sink filtering = { .context = &filter,
                                   .expects = expects,
                                   .header = pass_header,
                                   .record = pass_record,
                                   .waiter = sink->waiter };
    bool whole = read(file, &filtering, err);
    for (size_t i = 0; i < filter.count; i++)
        buffer_free(&filter.restored[i]);
    free(filter.restored);
    free(filter.fields);
    return whole;
}

static bool read_csv(void *decoder, const struct feed_sink *sink, struct error *err)
{
    return csv_reader.read(decoder, &(struct feed_settings){ .quote = "\"" }, sink, err);
}

static bool read_corrections(struct decoder *decoder, const struct feed_settings *settings,
                             const struct feed_sink *sink, struct error *err)
{
    (void)settings;
    return corrections_read(read_csv, decoder, sink, err);
}

const struct reader corrections_reader = { .read = read_corrections };
