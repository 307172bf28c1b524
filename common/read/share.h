/* Lets the imports of one invocation fetch a source once, and see the same bytes. Safe for threads. */
#pragma once

#include "common/read/feed.h"

struct feed_copy;

struct feed_share *feed_share_new(void);
void feed_share_free(struct feed_share *share);
DEFINE_CLEANUP(struct feed_share *, feed_share_free)

/* Call once for each import, before any starts. */
void feed_share_expect(struct feed_share *share, const struct feed_settings *settings);

/* Call once for each import, when it has read or will not read. The last call for a source frees its copy. */
void feed_share_done(struct feed_share *share, const struct feed_settings *settings);

/* Call before reading a feed that may be read again: unless it is in regular files, it is then copied. */
void feed_share_keep(struct feed_share *share, const struct feed_settings *settings);

/*
 * For feed_read: fetches the source, or waits for the import that does. `*copy` lasts until the caller is
 * done, and is NULL if nothing else needs the source. `share` may be NULL.
 */
MUST_CHECK bool feed_share_get(struct feed_share *share, const struct feed_settings *settings,
                               struct waiter waiter, const struct feed_copy **copy, struct error *err);
