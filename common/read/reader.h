/* What a format provides. content.c chooses among the readers. */
#pragma once

#include "common/read/decoder.h"
#include "common/read/feed.h"

struct reader {
    /* Judges the settings that belong to this format. */
    bool (*check)(const struct feed_settings *settings, struct error *err);
    /* Gives the sink the names and then the records, until the text ends or the sink has enough. */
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
