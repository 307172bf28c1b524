/* Writes a cell's stored number as the person who typed it knows it. */
#pragma once

#include "common/base/buffer.h"
#include "common/read/xlsx/styles.h"

enum number_result {
    NUMBER_SOUND,
    NUMBER_CODE,      /* written through its mask, so it is text */
    NUMBER_TRUNCATED, /* a long code, such as an SSCC, of which the spreadsheet kept 15 digits */
    NUMBER_NO_DATE,
    NUMBER_MALFORMED,
};

/* To 15 digits and without an exponent; or, by its style, as an ISO date or time to the millisecond. */
MUST_CHECK enum number_result add_number(struct text stored, struct style style, bool from_1904,
                                         struct buffer *out);
