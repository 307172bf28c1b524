/*
 * The stored form of a record, in spools, chunks and rejects: the feed's own text of the fields that are
 * mapped. It is a 4-byte length, then the ordinal and the line as LEB128 numbers, then the problem and each
 * field as a text (see put_text). The count of fields is not stored; both sides know it from the run's
 * settings.
 */
#pragma once

#include "common/base/buffer.h"

struct record {
    uint64_t ordinal; /* its place among the feed's records, from 0 */
    uint64_t line;
    struct text problem; /* why the reader refused it; absent otherwise */
    struct text *fields; /* the caller's array */
};

/* Appends it, preceded by its length. */
void record_encode(const struct record *record, size_t field_count, struct buffer *out);

/* Takes one encoded record, with its length, off the front of `bytes`. False if there is none. */
MUST_CHECK bool record_take(struct text *bytes, struct text *encoded);

/* The record borrows from `encoded`. False unless that is one whole record of `field_count` fields. */
MUST_CHECK bool record_decode(struct text encoded, size_t field_count, struct record *record);
