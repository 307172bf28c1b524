/*
 * A workbook is a zip archive (the package) of XML files (its parts). This streams one part through a
 * handler, within limits on what the archive may unpack to. Every failure is an ERROR_FAILED, unless the
 * waiter stops the reading.
 */
#pragma once

#include "common/read/scan.h"
#include "common/read/source/source.h"
#include "common/read/xml/sax.h"

struct package {
    int fd;
    struct waiter waiter;
    uint64_t allowance; /* how many more bytes may be unpacked */
};

/* Borrowed until the handler returns. Names are without their namespace, which differs among writers. */
struct element {
    const char *name;
    const struct sax_attribute *attributes;
    int attribute_count;
};

/* Each function may be NULL. Returning false ends the reading: as a failure if it has set `err`, else not. */
struct part_handler {
    bool (*open)(void *context, const struct element *element, struct error *err);
    bool (*text)(void *context, struct text text, struct error *err);
    bool (*close)(void *context, const char *name, struct error *err);
    uint64_t most_mebibytes; /* unpacked */
    bool is_optional;        /* some writers link to the part and leave it out */
};

/* The small parts are those that only describe the workbook. */
enum { SMALL_PART_MEBIBYTES = 64, SHEET_MEBIBYTES = 16 << 10 };

/* Reads `source` to its end, since a zip archive has its index there. The package borrows its file. */
MUST_CHECK bool package_open(struct package *package, struct source *source, struct waiter waiter,
                             struct error *err);

/*
 * Takes `bytes` off the allowance, and fails once that is used up. Besides unpacked bytes, it counts text
 * that cells repeat from shared strings or merged ranges, which could blow up a small file as well.
 */
MUST_CHECK bool package_spend(struct package *package, uint64_t bytes, struct error *err);

MUST_CHECK bool part_read(struct package *package, const char *path, const struct part_handler *handler,
                          void *context, struct error *err);

/* Sets `*found` if the part may contain this short word. That is much faster than parsing it. */
MUST_CHECK bool part_search(struct package *package, const char *path, const char *word, bool *found,
                            struct error *err);

/* An attribute's value with its ampersands restored, or "" if there is none. The caller frees it. */
char *element_string(const struct element *element, const char *name);

/* False unless the text is one to nine digits. */
MUST_CHECK bool parse_index(struct text text, size_t *index);

/* Says that the workbook is corrupt, with this cause, and returns false. */
bool fail_as_corrupt(struct error *err, const char *format, ...) PRINTF(2, 3);

/* The names met in every cell have one letter, and are compared without a call. */
static inline bool is_named(const char *name, const char *wanted)
{
    return name[0] == wanted[0] && name[1] == wanted[1] && (!wanted[1] || strcmp(name, wanted) == 0);
}

/* An attribute's value, in which an ampersand is still escaped. Absent if there is none or it is empty. */
static inline struct text element_attribute(const struct element *element, const char *name)
{
    for (int i = 0; i < element->attribute_count; i++) {
        const struct sax_attribute *each = &element->attributes[i];
        if (is_named(each->name.local, name) && each->end > each->value)
            return text_between(each->value, each->end);
    }
    return (struct text){ 0 };
}
