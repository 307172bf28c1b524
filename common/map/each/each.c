/*
 * A sink for the reader that passes each record through an explosion, and its rows on to the caller's sink.
 */
#include "common/map/each/each.h"

#include "common/map/each/explosion.h"
#include "common/read/share.h"

struct each {
    const struct resource *resource;
    const struct feed_sink *sink;
    struct strings wanted;        /* every field that the settings name */
    struct strings paths, folded; /* those that no step makes, and the same after name_fold */
    struct explosion explosion;   /* zeroed while records pass as they are */
};

static void each_free(struct each *each)
{
    explosion_free(&each->explosion);
    strings_free(&each->wanted);
    strings_free(&each->paths);
    strings_free(&each->folded);
}

/* Whether one of the first `count` steps makes the field, so that it is not looked for in the feed. */
static bool is_made_by(const struct each_step *steps, size_t count, const char *name)
{
    for (const struct each_step *step = steps; step < steps + count; step++) {
        for (size_t i = 0; i < step->as.count; i++)
            if (path_within(name, step->as.items[i]))
                return true;
        if (strings_has(&step->from[EACH_FAMILY], name))
            return true;
    }
    return false;
}

static void add_names(struct each *each, const struct strings *names, size_t earlier_steps,
                      const struct strings *absent)
{
    for (size_t i = 0; i < names->count; i++) {
        if (!strings_has(absent, names->items[i]))
            strings_intern(&each->wanted, names->items[i]);
        if (is_made_by(each->resource->each.items, earlier_steps, names->items[i]))
            continue;
        strings_intern(&each->paths, names->items[i]);
        *APPEND(each->folded.items, each->folded.count) = name_fold(names->items[i]);
    }
}

static bool expects(void *context, const char *name)
{
    const struct each *each = context;
    for (size_t i = 0; i < each->resource->each.count; i++)
        if (family_has(&each->resource->each.items[i], name))
            return true;
    CLEANUP(freep) char *folded = name_fold(name);
    return *folded && strings_has(&each->folded, folded);
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct each *each = context;
    explosion_free(&each->explosion);
    /* A file of corrected rejects has one row to a record already, so it passes unchanged. */
    if (header->corrects_run || header->has_no_records)
        return each->sink->header(each->sink->context, header, err);
    each->explosion.sink = each->sink;
    return explosion_open(&each->explosion, each->resource, &each->wanted, header, err);
}

static enum feed_next take_record(void *context, const struct feed_record *record, struct error *err)
{
    struct each *each = context;
    return each->explosion.sink ? explosion_take(&each->explosion, record, err)
                                : each->sink->record(each->sink->context, record, err);
}

/* Reads the feed, offering no field in `absent`. Adds to `absent` the wanted fields that no member had. */
static bool read_once(const struct resource *resource, const struct feed_settings *feed,
                      const struct feed_sink *sink, struct strings *absent, struct error *err)
{
    CLEANUP(each_free) struct each each = { resource, .sink = sink };
    add_names(&each, sink->paths, resource->each.count, absent);
    add_names(&each, &resource->fill_down, 0, absent);
    for (size_t i = 0; i < resource->each.count; i++)
        if (resource->each.items[i].kind != EACH_FAMILY)
            add_names(&each, each_sources(&resource->each.items[i]), i, absent);
    struct feed_sink filter = { &each, expects, &each.paths, take_header, take_record, sink->waiter };
    if (!feed_read(feed, &filter, err))
        return false;
    explosion_find_missing(&each.explosion, absent);
    return true;
}

static bool may_be_absent(const struct resource *resource, const char *name)
{
    for (size_t i = 0; i < resource->columns.count; i++) {
        const struct column_settings *column = &resource->columns.items[i];
        if (column->from && strcmp(column->from, name) == 0 && (column->optional || column->fallback))
            return true;
    }
    return false;
}

static bool may_read_twice(const struct resource *resource)
{
    for (size_t i = 0; i < resource->columns.count; i++) {
        const char *from = resource->columns.items[i].from;
        if (from && is_made_by(resource->each.items, resource->each.count, from) &&
            may_be_absent(resource, from))
            return true;
    }
    return false;
}

bool each_read(const struct resource *resource, const struct feed_settings *feed,
               const struct feed_sink *sink, struct error *err)
{
    if (!resource->each.count)
        return feed_read(feed, sink, err);
    if (may_read_twice(resource))
        feed_share_keep(feed->share, feed);
    CLEANUP(strings_free) struct strings absent = { 0 };
    if (!read_once(resource, feed, sink, &absent, err))
        return false;
    for (size_t i = 0; i < absent.count; i++)
        if (!feed->is_message && !may_be_absent(resource, absent.items[i]))
            return fail(err, ERROR_FAILED,
                        "no member in the feed has the field \"%s\"; correct the name, or give its column a "
                        "default or optional = true",
                        absent.items[i]);
    /* An optional column must be left alone, not emptied, so the sink needs a header without its field. */
    return !absent.count || read_once(resource, feed, sink, &absent, err);
}
