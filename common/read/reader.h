/*
 * What a format provides: a reader that turns a feed's text into one header and then records.
 *
 * A new format is a folder beside csv/ that defines a `struct reader`, declared below, and an entry in the
 * table in reader.c. Add its name to the choices of the `format` setting as well. Two kinds of format need
 * only cut up their input, and leave the rest to shared code:
 * - a grid of cells (csv/, xlsx/) uses tabular/, which finds the header and sets totals aside;
 * - a nested document (json/, xml/) uses tree/, which finds the records and their fields. feed_has_structure
 *   must then know its name.
 * content.h tells formats apart by their first bytes, and refuses a binary one that it does not know.
 *
 * Before a reader starts, source/ has fetched and unpacked the bytes, and decoder.h has made them UTF-8.
 */
#pragma once

#include "common/read/decoder.h"
#include "common/read/feed.h"

struct reader {
    /* Fails with ERROR_CONFIG if a setting of this format has a bad value. May be NULL. */
    bool (*check)(const struct feed_settings *settings, struct error *err);
    /*
     * Sends the sink the header and then the records, until the text ends or the sink has enough. A fault in
     * one record goes into its `problem`; only one that casts doubt on the whole feed fails the call.
     */
    bool (*read)(struct decoder *decoder, const struct feed_settings *settings, const struct feed_sink *sink,
                 struct error *err);
};

extern const struct reader csv_reader, json_reader, jsonl_reader, xml_reader, xlsx_reader;

/*
 * Chooses by the `format` setting, or else by the file's `name` and first bytes; it takes no text from the
 * decoder. NULL, with an error that says what came instead, if the content is no feed or another format.
 */
MUST_CHECK const struct reader *reader_choose(struct decoder *decoder, const char *name,
                                              const struct feed_settings *settings, struct error *err);

/* Runs every reader's `check`. */
MUST_CHECK bool readers_check_settings(const struct feed_settings *settings, struct error *err);

/* Whether text that looks like JSON is JSON Lines. */
bool jsonl_recognize(struct text start);

/* Whether a zip archive is a workbook of corrected rejects, which any resource takes whatever its format. */
bool xlsx_holds_corrections(struct decoder *decoder);
