/*
 * Reads a feed from its source to its end and hands over its records, whatever the format. This is the entry
 * to common/read: the caller fills in `struct feed_settings` and a `struct feed_sink`, and calls feed_read,
 * which calls the sink back on the same thread.
 *
 * Records arrive before the feed is known to be whole, so a caller must not act on them until feed_read has
 * returned true.
 */
#pragma once

#include "common/base/list.h"
#include "common/base/text.h"
#include "common/base/wait.h"

/* Parsing, converting and libpq together keep some ten copies of a record, so this limit bounds memory. */
enum { FEED_MAX_RECORD_BYTES = 4 << 20, FEED_MAX_FIELDS = 16384 };

#define EMPTY_UPLOAD_REMEDY                                                                                \
    "to import the configured source, POST with no body, Content-Type, chunking or name, as curl -X POST " \
    "does"

struct feed_heading {
    enum { HEADER_FOUND, HEADER_FIRST, HEADER_NONE } place;
    struct strings names; /* for a feed without a header; or none */
};

enum feed_totals { TOTALS_REJECT, TOTALS_SKIP, TOTALS_IMPORT };

/*
 * The resource settings of the same names, NULL or zero where not set. Members marked "no setting" come from
 * the program and not from the configuration. Reading only borrows all of it.
 */
struct feed_settings {
    char *source; /* "-" is standard input */
    struct strings command, headers;
    char *pick, *member;
    int64_t max_age_ms;
    char *folder;             /* no setting: where `command` runs */
    struct feed_share *share; /* no setting: see share.h */
    enum feed_totals totals;
    bool member_is_hint;                /* no setting: see feed_with_file */
    bool is_message;                    /* no setting: records are alike; members may lack fields */
    bool records_were_found;            /* no setting: `records` is what an earlier page showed */
    struct text content;                /* no setting: the feed itself, in place of a source */
    const char *label;                  /* no setting: what messages call the source, if it is an upload */
    const struct strings *allowed_urls; /* no setting: where a caller of the service may point it */
    char *format;
    char *encoding;
    char *delimiter;
    char *quote, *escape;
    struct feed_heading header;
    int64_t skip_lines;
    char *ragged;
    char *records;
    char *sheet;
};

/* How the import wants a field. Where a format has only text, any shape but FEED_UNUSED gets that. */
enum feed_shape {
    FEED_UNUSED, /* its values need not be gathered */
    FEED_SINGLE, /* one value's text; a subtree or a JSON list as JSON; a repeated element is a problem */
    FEED_LIST,   /* a JSON array of its values, even of one */
    FEED_JSON,   /* as JSON, whatever it is; text that is itself a JSON object or array stays as it is */
};

/* The names of a feed's fields and what is known of the feed. Borrowed until the sink's call returns. */
struct feed_header {
    const char *const *names; /* valid UTF-8; they may be empty or repeated */
    size_t count;
    enum feed_shape *shapes;      /* one for each name, for the sink to set; all FEED_UNUSED at first */
    bool point_is_usual;          /* the format suggests a decimal point, as commas between fields do */
    int64_t corrects_run;         /* the feed is this run's rejects, corrected; or 0 */
    const char *format, *records; /* as the settings would name what was found; `records` may be NULL */
    bool is_message;              /* a field that it lacks is left alone, unless it is needed for the key */
    bool has_no_records;          /* an empty list, which is a good feed though it has no names */
    /* For each name, whether its column has merged cells, which fill_down then leaves alone. Or NULL. */
    const bool *is_merged;
    size_t nested_from; /* unless 0, the fields from this place on have structure whatever the format */
};

/* Whether the format's values may be lists and objects, and not only text. */
static inline bool feed_has_structure(const struct feed_header *header)
{
    return header->format && (strstr(header->format, "json") || strcmp(header->format, "xml") == 0);
}

/* Whether the field's text depends on the shape that is asked for. */
static inline bool feed_is_shaped(const struct feed_header *header, size_t place)
{
    return feed_has_structure(header) || (header->nested_from && place >= header->nested_from);
}

/* One record. Borrowed until the sink's call returns. */
struct feed_record {
    uint64_t line;             /* where it starts, from 1 */
    const struct text *fields; /* one for each name; bytes as written, not yet checked to be UTF-8 */
    const char *problem;       /* why the record must be rejected, or NULL */
    const bool *is_number;     /* for each name: the format says so, and its mark is a point. Or NULL */
};

enum feed_next { FEED_MORE, FEED_ENOUGH, FEED_FAILED };

/* The receiver of a feed. */
struct feed_sink {
    void *context;
    /* Whether the import looks for a field of this name: it tells a header from a title. May be NULL. */
    bool (*expects)(void *context, const char *name);
    /*
     * The fields that the settings name. They may be paths, such as "picture[2]", that no reader would list
     * by itself. May be NULL.
     */
    const struct strings *paths;
    /*
     * Called before any record. JSON and XML have no header, so it first lists the paths of the first
     * records only. If the sink then fails with ERROR_FAILED, or a name that it expects turns up later, the
     * reader finds all the names, calls this again and starts over: the sink must forget the records that it
     * has had.
     */
    bool (*header)(void *context, const struct feed_header *header, struct error *err);
    /* FEED_ENOUGH ends the reading early, as a success. */
    enum feed_next (*record)(void *context, const struct feed_record *record, struct error *err);
    struct waiter waiter; /* ticked for each block read, too */
};

/* Whether the import looks for this name, as a field or as a path. */
static inline bool sink_expects(const struct feed_sink *sink, const char *name)
{
    return (sink->paths && strings_has(sink->paths, name)) ||
           (sink->expects && sink->expects(sink->context, name));
}

/* True only if the feed was whole, and did not change while it was read. Errors name the source. */
MUST_CHECK bool feed_read(const struct feed_settings *settings, const struct feed_sink *sink,
                          struct error *err);

/* Whether the settings that are set have usable values. It does not look at the source. */
MUST_CHECK bool feed_settings_check(const struct feed_settings *settings, struct error *err);

/* Whether the source is there and may be read. It takes nothing from it. */
MUST_CHECK bool feed_source_check(const struct feed_settings *settings, struct error *err);

/*
 * The settings for reading `file` in place of the configured source, or unchanged if `file` is NULL. They
 * lose what suits only that source, such as its credentials. The result borrows from both arguments.
 */
struct feed_settings feed_with_file(const struct feed_settings *settings, const char *file);

/* The source's name without any secret, or NULL if there is no source. The caller frees it. */
char *feed_source_name(const struct feed_settings *settings);
