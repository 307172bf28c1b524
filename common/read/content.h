/* Tells a feed's format from the `format` setting, or else from its name and first bytes. */
#pragma once

#include "common/read/reader.h"

/* NULL with an error that says what came instead of a feed. */
MUST_CHECK const struct reader *content_find_reader(struct decoder *decoder, const char *name,
                                                    const struct feed_settings *settings, struct error *err);

/* Has each format judge its settings. */
MUST_CHECK bool content_check_settings(const struct feed_settings *settings, struct error *err);
