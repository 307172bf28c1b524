/* Takes compression and archives off a source, layer by layer, as its first bytes call for. */
#pragma once

#include "common/read/source/source.h"

#define WORKBOOK_REMEDY "save it as xlsx or CSV, or convert it with `command` as docs/recipes.md shows"

struct unpacking {
    struct source *source;
    char *name;          /* of the innermost file so far, whose extension may tell its format */
    const char *member;  /* the setting, or NULL */
    bool member_is_hint; /* the archive is not the configured one, so it need not have that member */
    struct waiter waiter;
};

/* Replaces `source` and `name` with those of the content. They stay the caller's, even on failure. */
MUST_CHECK bool unpack(struct unpacking *unpacking, struct error *err);

void unpacking_free(struct unpacking *unpacking);

/* Whether these first bytes are those of a compressed file or an archive. */
bool unpack_recognizes(struct text start);

/* These take off one layer. An xlsx workbook is left as it is. */
MUST_CHECK bool unpack_gzip(struct unpacking *unpacking, struct error *err);
MUST_CHECK bool unpack_stream(struct unpacking *unpacking, struct error *err);
MUST_CHECK bool unpack_member(struct unpacking *unpacking, struct error *err);

/* Says that data of this `kind` is cut short or corrupt, and returns false. `cause` may be NULL. */
bool fail_damaged(const char *kind, const char *cause, struct error *err);

/* The zip method that libarchive's error text `cause` complains of, in words for a message; or NULL. */
const char *unpack_unsupported_method(const char *cause);
