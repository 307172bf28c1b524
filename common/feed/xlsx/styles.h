/* A workbook stores dates as numbers; only a cell's style tells them apart. */
#pragma once

#include "common/feed/xlsx/part.h"

enum style_kind { STYLE_NUMBER, STYLE_DATE, STYLE_TIME, STYLE_DATE_TIME, STYLE_DURATION };

struct style {
    uint8_t kind;
    uint8_t least_digits; /* before the point: 5 for "00000" */
};

struct styles {
    struct style *items;
    size_t count;
};

MUST_CHECK bool styles_read(struct package *package, const char *path, struct styles *styles,
                            struct error *err);
