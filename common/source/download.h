/* A URL as a source. It is fetched whole before it is read, so that a failed attempt can be repeated. */
#pragma once

#include "common/base/list.h"
#include "common/source/source.h"

#include <time.h>

/* With `allowed`, it and each redirect must be under one of those. `*modified` is the server's word on it, or
 * -1. No error quotes the URL or a header. */
MUST_CHECK struct source *download_open(const char *url, const struct strings *headers,
                                        const struct strings *allowed, time_t *modified, struct waiter waiter,
                                        struct error *err);
