/*
 * Gathers the text of a cell or of a shared string from XML events. The text may come in several runs, one
 * for each font. Escapes such as _x000D_ are decoded, and phonetic guides (furigana) are left out.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/read/xlsx/part.h"

/* A zeroed one is empty and ready. */
struct cell_text {
    struct buffer content;
    size_t run_start;
    bool in_run, in_guide;
    bool is_plain; /* a number, which has no escapes to look for */
};

/* Pass these each event inside the cell or string. The caller empties and frees `content`. */
void cell_text_open(struct cell_text *text, const char *name);
void cell_text_close(struct cell_text *text, const char *name);
MUST_CHECK bool cell_text_add(struct cell_text *text, struct text more, struct error *err);
