/* Turns a cell's stored number into the text that the person who typed it would recognise. */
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

/*
 * Appends the number to 15 digits and without an exponent or, if its style says so, as an ISO date or time
 * to the millisecond. `from_1904` is the workbook's: days count from 1904 and not from 1900.
 */
MUST_CHECK enum number_result add_number(struct text stored, struct style style, bool from_1904,
                                         struct buffer *out);
