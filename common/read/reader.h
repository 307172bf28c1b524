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

extern const struct reader json_reader, jsonl_reader, xml_reader;
extern const struct reader csv_reader;
extern const struct reader xlsx_reader;

/* Whether a zip archive is a workbook of corrected rejects, which any resource takes whatever its format. */
bool xlsx_holds_corrections(struct decoder *decoder);
