/* Tells from a feed's first bytes what kind of content it is, and names what came instead of a feed. */
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

/* Give this much of the text, if there is so much: Excel puts long styles before a disguised table. */
enum { CONTENT_SAMPLE_BYTES = 64 << 10 };

enum content_kind { CONTENT_PLAIN, CONTENT_JSON, CONTENT_XML, CONTENT_ZIP };

/* Fails for an HTML page, and for binary content other than a zip archive. */
MUST_CHECK bool content_classify(struct text start, enum content_kind *kind, struct error *err);

/* Fails for XML or HTML that only Excel would open as a workbook. `name` is the file's. */
MUST_CHECK bool content_check_disguise(struct text text, const char *name, struct error *err);
