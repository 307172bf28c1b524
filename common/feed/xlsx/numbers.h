/* Writes a cell's stored number as the person who typed it knows it. */
#pragma once

#include "common/base/buffer.h"
#include "common/feed/xlsx/styles.h"

enum number_result {
    NUMBER_SOUND,
    NUMBER_TRUNCATED, /* a long code, such as an SSCC, of which the spreadsheet kept 15 digits */
    NUMBER_MALFORMED,
};

/* To 15 digits, as spreadsheets show it, and without an exponent. */
MUST_CHECK enum number_result add_number(struct text stored, struct style style, struct buffer *out);

/* A count of days as an ISO date, time or both, to the millisecond. False if the calendar has no such day. */
MUST_CHECK bool add_moment(double days, struct style style, bool from_1904, struct buffer *out);
