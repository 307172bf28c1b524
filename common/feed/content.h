/* Tells from a feed's first bytes what it is. */
#pragma once

#include "common/feed/reader.h"

/* The reader for this content, or NULL with an error that says what came instead of a feed. */
MUST_CHECK const struct reader *content_find_reader(struct decoder *decoder, struct error *err);
