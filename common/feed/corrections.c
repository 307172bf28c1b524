#include "common/feed/corrections.h"

#include <ctype.h>
#include <stdio.h>
#include <xxhash.h>

enum { OWN_COLUMNS = 3, DIGITS_SHOWN_IN_FULL = 11 };

#define STILL_BROKEN                                                                                        \
    "the row was broken and is unchanged, so its values may be wrong; correct them, or if they are right, " \
    "empty its feedd_error cell"

static bool needs_guard(struct text value)
{
    struct text trimmed = text_trim(value);
    if (!trimmed.length)
        return false;
    size_t digits = 0;
    while (digits < trimmed.length && isdigit((uint8_t)trimmed.data[digits]))
        digits++;
    if (digits == trimmed.length)
        return digits > DIGITS_SHOWN_IN_FULL || (digits > 1 && trimmed.data[0] == '0');
    return value.data[0] == '\t' || value.data[0] == '\r' ||
           (trimmed.data[0] && strchr("=+-@'", trimmed.data[0]));
}

void corrections_guard(struct text value, struct buffer *out)
{
    if (needs_guard(value))
        buffer_add_byte(out, '\'');
    buffer_add_text(out, value);
}

/* Any apostrophe in front is a guard: one that belongs to the value has another before it. */
static struct text unguarded(struct text cell)
{
    return cell.length && cell.data[0] == '\'' ? (struct text){ cell.data + 1, cell.length - 1 } : cell;
}

void corrections_seal(const struct text *fields, size_t count, struct buffer *out)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        struct text value = text_trim(fields[i]);
        hash = XXH3_64bits_withSeed(value.data, value.length, hash);
    }
    buffer_printf(out, " [%08x]", (unsigned)hash);
}

bool corrections_recognize(struct text start)
{
    size_t quote = start.length && start.data[0] == '"', length = strlen(CORRECTIONS_LINE);
    return start.length >= quote + length && strncasecmp(start.data + quote, CORRECTIONS_LINE, length) == 0;
}

struct filter {
    const struct feed_sink *sink;
    struct text *fields;
    size_t count;
};

static bool expects(void *context, const char *name)
{
    (void)context;
    return strncasecmp(name, "feedd_", strlen("feedd_")) == 0;
}

static bool pass_header(void *context, const struct feed_header *header, struct error *err)
{
    struct filter *filter = context;
    const char *number =
        header->count >= OWN_COLUMNS ? strpbrk(header->names[OWN_COLUMNS - 1], "123456789") : NULL;
    if (!number || !expects(NULL, header->names[OWN_COLUMNS - 1]))
        return fail(err, ERROR_FAILED,
                    "this file of rejects no longer names its run; keep its first three columns "
                    "as feeddctl wrote them");
    filter->count = header->count - OWN_COLUMNS;
    filter->fields = allocate(filter->count, sizeof *filter->fields);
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

static bool is_still_sealed(const struct filter *filter, struct text error)
{
    CLEANUP(buffer_free) struct buffer seal = { 0 };
    corrections_seal(filter->fields, filter->count, &seal);
    return error.length && memmem(error.data, error.length, seal.data, seal.length);
}

static enum feed_next pass_record(void *context, const struct feed_record *record, struct error *err)
{
    struct filter *filter = context;
    for (size_t i = 0; i < filter->count; i++)
        filter->fields[i] = unguarded(record->fields[OWN_COLUMNS + i]);
    struct feed_record own = *record;
    own.fields = filter->fields;
    if (!own.problem && is_still_sealed(filter, record->fields[OWN_COLUMNS - 1]))
        own.problem = STILL_BROKEN;
    return filter->sink->record(filter->sink->context, &own, err);
}

static bool read_corrections(struct decoder *decoder, const struct feed_settings *settings,
                             const struct feed_sink *sink, struct error *err)
{
    (void)settings;
    struct filter filter = { .sink = sink };
    struct feed_sink filtering = { .context = &filter,
                                   .expects = expects,
                                   .header = pass_header,
                                   .record = pass_record,
                                   .waiter = sink->waiter };
    bool whole = csv_reader.read(decoder, &(struct feed_settings){ 0 }, &filtering, err);
    free(filter.fields);
    return whole;
}

const struct reader corrections_reader = { .read = read_corrections };
