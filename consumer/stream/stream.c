#include "consumer/stream/stream.h"

#include "common/ledger/stream.h"
#include "common/plugin/columns.h"
#include "common/writer/history.h"

enum { ALONE_MS = 60000 };

void stream_add(struct stream *stream, struct text message)
{
    copy_add_value(&stream->bodies, message);
}

static void bury(struct stream *stream, struct text body, const char *reason)
{
    strings_intern(&stream->reasons, reason);
    *APPEND(stream->dead, stream->dead_count) =
        (struct dead_letter){ body, stream->reasons.items[strings_find(&stream->reasons, reason)] };
}

static void forget_dead(struct stream *stream)
{
    free(TAKE(stream->dead));
    stream->dead_count = 0;
    strings_free(&stream->reasons);
}

static void forget_table(struct stream *stream)
{
    if (stream->splitter)
        message_splitter_free(TAKE(stream->splitter));
    if (stream->table)
        table_free(TAKE(stream->table));
}

static bool is_outage(const struct error *err)
{
    return err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED;
}

static bool learn_table(struct stream *stream, struct db *db, struct error *err)
{
    const struct resource *resource = stream->resource;
    if (stream->table || !(stream->table = table_of_resource(db, resource, err)))
        return stream->table != NULL;
    CLEANUP(strings_free) struct strings named = { 0 }, folded = { 0 };
    if (!resource->writer || resource->columns.count)
        resolve_expected(resource, stream->table, &named, &folded);
    stream->splitter = message_splitter_new(&folded);
    return true;
}

static bool give_writer(struct stream *stream, struct db *db, struct group *group, struct error *err)
{
    const struct resource *resource = stream->resource;
    struct mapping *mapping = group->resolution.mapping;
    struct plugin *plugin = NULL;
    if (mapping && (!history_prepare(db, mapping, true, err) ||
                    (resource->writer && !(plugin = plugins_open(stream->plugins, resource, err))))) {
        group->doom = string_copy(err->message);
        return !is_outage(err);
    }
    if (!stream_run(db, resource, mapping, stream->plugins->config->retention_ms, &group->run, err))
        return false;
    if (mapping)
        group->writer = plugin ? plugin_writer_new(mapping, group->run, plugin)
                               : postgres_writer_new(mapping, group->run);
    return true;
}

static bool write_groups(struct stream *stream, const struct reading *reading, struct groups *groups,
                         struct error *err)
{
    for (struct group *group = groups->items; group < groups->items + groups->count; group++)
        if (!group->doom && !give_writer(stream, reading->db, group, err))
            return false;
    for (struct group *culprit = NULL; !rounds_write(groups, reading, stream->experience, &culprit, err);) {
        if (is_outage(err) || !culprit) {
            stream->experience.alone_until_ms = clock_ms() + ALONE_MS;
            return false;
        }
        culprit->doom = string_copy(err->message);
    }
    struct counts all = { 0 };
    for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
        counts_add(&all, &group->outcome.counts);
        for (size_t i = 0; i < group->member_count && group->doom; i++)
            bury(stream, object_text(&stream->objects, group->members[i]), group->doom);
    }
    stream->applied += groups->object_count;
    stream->experience.expects_new = all.inserted && !all.updated && !all.unchanged;
    return true;
}

/* Again after an outage, since the table decides the objects' shapes. */
static bool split(struct stream *stream, struct db *db, struct error *err)
{
    bool has_table = learn_table(stream, db, err);
    if (!has_table && is_outage(err))
        return false;
    stream->is_split = true;
    if (!has_table && stream->applied) {
        while (stream->applied < stream->objects.count)
            bury(stream, object_text(&stream->objects, stream->applied++), err->message);
        return true;
    }
    objects_free(&stream->objects);
    for (struct text rest = buffer_text(&stream->bodies); rest.length;) {
        struct text message = copy_take_value(&rest);
        if ((!has_table || !message_split(stream->splitter, message, &stream->objects, err)) &&
            !stream->applied)
            bury(stream, message, err->message);
    }
    return true;
}

static bool apply(struct stream *stream, struct db *db, struct error *err)
{
    if (!stream->is_split && !split(stream, db, err))
        return false;
    CLEANUP(groups_free) struct groups groups = { 0 };
    struct reading reading = { db, stream->resource, stream->table, &stream->objects };
    return stream_is_done(stream) || (groups_read(&groups, &reading, stream->applied, err) &&
                                      write_groups(stream, &reading, &groups, err));
}

bool stream_apply(struct stream *stream, struct db *db, struct error *err)
{
    forget_dead(stream);
    bool applied = apply(stream, db, err);
    /* The cause may be that the table has changed. */
    stream->doubts_table |= stream->dead_count > 0;
    stream->is_split &= applied;
    if (!applied)
        forget_table(stream);
    /* Trouble with the ledger itself is no fault of the messages. */
    if (!applied && err->kind != ERROR_STOPPED)
        err->kind = ERROR_TRANSIENT;
    return applied;
}

void stream_clear(struct stream *stream)
{
    if (stream->doubts_table)
        forget_table(stream);
    forget_dead(stream);
    objects_free(&stream->objects);
    buffer_free(&stream->bodies);
    stream->applied = 0;
    stream->is_split = stream->doubts_table = false;
}

void stream_free(struct stream *stream)
{
    stream_clear(stream);
    forget_table(stream);
}
