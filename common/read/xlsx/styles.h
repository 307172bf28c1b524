/*
 * The number formats of a workbook's cells. Dates are stored as numbers, and codes without their leading
 * zeros, so only a cell's style tells what its number means.
 */
#pragma once

#include "common/base/list.h"
#include "common/read/xlsx/part.h"

enum style_kind { STYLE_NUMBER, STYLE_DATE, STYLE_TIME, STYLE_DATE_TIME, STYLE_DURATION };

/* Stands for a digit in a mask. XML cannot hold this character, so no literal text does. */
enum { MASK_DIGIT = 1 };

struct style {
    uint8_t kind;
    uint8_t least_digits; /* before the point: 5 for "00000" */
    const char *mask;     /* for a code with text between its digits, such as "000-000"; or NULL */
};

struct styles {
    struct style *items;
    size_t count;
    struct strings masks;
};

/* Fills a zeroed one. A cell's attribute `s` is a place in `items`. */
MUST_CHECK bool styles_read(struct package *package, const char *path, struct styles *styles,
                            struct error *err);
void styles_free(struct styles *styles);
