/* Fetches a URL, page by page. Each is fetched whole before it is read, so that a failed attempt can be
 * repeated. No error quotes a URL or a header. */
#pragma once

#include "common/base/list.h"
#include "common/base/spool.h"
#include "common/base/wait.h"

#include <time.h>

/* With `allowed`, the URL, each redirect and each page must be under one of those. It borrows all three. */
struct url_download *download_new(const char *url, const struct strings *headers,
                                  const struct strings *allowed, struct waiter waiter);
void download_free(struct url_download *download);
DEFINE_CLEANUP(struct url_download *, download_free)

/* True at first, and then for as long as the page before names another. */
bool download_has_page(const struct url_download *download);

/* The page is what `spool` holds from `*start` on. Give an empty spool for the first, and the same one for
 * the rest. `*modified` is the server's word on it, or -1. */
MUST_CHECK bool download_page(struct url_download *download, struct spool *spool, uint64_t *start,
                              time_t *modified, struct error *err);
