/*
 * Fetches a URL, and the further pages that its Link headers name. Each page is stored whole before it is
 * read, so that a failed attempt can be repeated. No error quotes a URL or a header, as those may be secret.
 */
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

/*
 * Appends the next page to `spool`, from `*start` on. Give an empty spool for the first page, and the same
 * one for the rest. `*modified` is when the server says that it last changed, or -1.
 */
MUST_CHECK bool download_page(struct url_download *download, struct spool *spool, uint64_t *start,
                              time_t *modified, struct error *err);
