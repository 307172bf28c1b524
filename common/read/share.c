#include "common/read/share.h"

#include "common/read/copy.h"
#include "common/read/source/file.h"
#include "common/read/source/url.h"

#include <stdatomic.h>

enum { POLL_EVERY_MS = 5 };

enum fetch_state { UNTOUCHED, FETCHING, FETCHED, FAILED };

/* Only the import that took it out of UNTOUCHED writes `copy` and `failure`, and only while FETCHING. */
struct shared_source {
    atomic_size_t users; /* that are not done */
    atomic_bool is_kept; /* even for a single user */
    _Atomic enum fetch_state state;
    struct feed_copy copy;
    struct error failure;
};

/* The lists do not change once imports have started. */
struct feed_share {
    struct strings keys;
    struct shared_source *items;
    size_t count;
};

static void add_part(struct buffer *key, const char *part)
{
    buffer_printf(key, "%zu:%s", part ? strlen(part) : 0, part ? part : "");
}

static void add_parts(struct buffer *key, const struct strings *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        add_part(key, parts->items[i]);
}

/* Imports share a source if they have the same key. It has the settings that decide which bytes arrive. */
static char *key_of(const struct feed_settings *settings)
{
    CLEANUP(buffer_free) struct buffer key = { 0 };
    const char *source = settings->source ? settings->source : "";
    add_part(&key, file_is_standard_input(source) ? "-" : source);
    if (settings->command.count) {
        add_part(&key, settings->folder);
        add_parts(&key, &settings->command);
    } else if (is_url(source)) {
        add_parts(&key, &settings->headers);
        /* Redirects and pages are checked while fetching, against the list of whoever fetches. */
        if (settings->allowed_urls)
            add_parts(&key, settings->allowed_urls);
    } else if (strpbrk(source, "*?[")) {
        add_part(&key, settings->pick);
    }
    return string_copy(buffer_string(&key));
}

static struct shared_source *find(const struct feed_share *share, const struct feed_settings *settings)
{
    CLEANUP(freep) char *key = key_of(settings);
    size_t place = share ? strings_find(&share->keys, key) : NOT_FOUND;
    return place == NOT_FOUND ? NULL : &share->items[place];
}

struct feed_share *feed_share_new(void)
{
    return allocate(1, sizeof(struct feed_share));
}

void feed_share_expect(struct feed_share *share, const struct feed_settings *settings)
{
    CLEANUP(freep) char *key = key_of(settings);
    size_t place = strings_intern(&share->keys, key);
    struct shared_source *shared =
        place < share->count ? &share->items[place] : APPEND(share->items, share->count);
    shared->users++;
}

void feed_share_done(struct feed_share *share, const struct feed_settings *settings)
{
    struct shared_source *shared = find(share, settings);
    if (shared && --shared->users == 0)
        feed_copy_free(&shared->copy);
}

static bool is_in_regular_files(const struct feed_settings *settings)
{
    if (settings->command.count || feed_is_download(settings))
        return false;
    CLEANUP(strings_free) struct strings paths = { 0 };
    struct error ignored;
    bool is_regular = feed_list_sources(settings, &paths, &ignored);
    for (size_t i = 0; i < paths.count; i++)
        is_regular &= file_is_regular(paths.items[i]);
    return is_regular;
}

void feed_share_keep(struct feed_share *share, const struct feed_settings *settings)
{
    struct shared_source *shared = find(share, settings);
    if (shared && !is_in_regular_files(settings))
        shared->is_kept = true;
}

static bool fetch(struct shared_source *shared, const struct feed_settings *settings, struct waiter waiter,
                  struct error *err)
{
    bool fetched = feed_copy_fetch(&shared->copy, settings, waiter, err);
    if (!fetched) {
        feed_copy_free(&shared->copy);
        shared->failure = *err;
    }
    shared->state = fetched ? FETCHED : FAILED;
    return fetched;
}

static bool await_fetch(const struct shared_source *shared, struct waiter waiter, struct error *err)
{
    while (shared->state == FETCHING)
        if (!wait_ms(POLL_EVERY_MS, waiter, err))
            return false;
    if (shared->state == FAILED)
        *err = shared->failure;
    return shared->state == FETCHED;
}

bool feed_share_get(struct feed_share *share, const struct feed_settings *settings, struct waiter waiter,
                    const struct feed_copy **copy, struct error *err)
{
    struct shared_source *shared = find(share, settings);
    /* `users` must be read first: once the caller is the only user, nobody else can change the state. */
    if (!shared || (shared->users == 1 && shared->state == UNTOUCHED && !shared->is_kept)) {
        *copy = NULL;
        return true;
    }
    *copy = &shared->copy;
    enum fetch_state expected = UNTOUCHED;
    return atomic_compare_exchange_strong(&shared->state, &expected, FETCHING)
               ? fetch(shared, settings, waiter, err)
               : await_fetch(shared, waiter, err);
}

void feed_share_free(struct feed_share *share)
{
    for (size_t i = 0; i < share->count; i++)
        feed_copy_free(&share->items[i].copy);
    free(share->items);
    strings_free(&share->keys);
    free(share);
}
