#include "consumer/stream/stream.h"

#include "common/ledger/stream.h"
#include "common/plugin/columns.h"
#include "consumer/stream/rounds.h"

void stream_add(struct stream *stream, struct text message)
{
    copy_add_value(&stream->bodies, message);
}

static void bury(struct stream *stream, struct text body, const char *reason)
{
    struct dead_letter *letter = APPEND(stream->dead, stream->dead_count);
    buffer_add_text(&letter->body, body);
    letter->reason = string_copy(reason);
}

static void forget_results(struct stream *stream)
{
    for (size_t i = 0; i < stream->dead_count; i++) {
        buffer_free(&stream->dead[i].body);
        free(stream->dead[i].reason);
    }
    free(TAKE(stream->dead));
    stream->dead_count = 0;
    objects_free(&stream->objects);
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
    /* A path that selects, as in "picture[2]", is there if what it selects from is. */
    for (size_t i = 0; i < named.count; i++) {
        named.items[i][strcspn(named.items[i], "[")] = '\0';
        *APPEND(folded.items, folded.count) = name_fold(named.items[i]);
    }
    stream->splitter = message_splitter_new(&folded);
    return true;
}

static bool give_writer(struct stream *stream, struct db *db, struct group *group, struct error *err)
{
    const struct resource *resource = stream->resource;
    const struct mapping *mapping = group->resolution.mapping;
    struct plugin *plugin = mapping && resource->writer ? plugins_open(stream->plugins, resource, err) : NULL;
    if (mapping && resource->writer && !plugin && !is_outage(err))
        return (group->doom = string_copy(err->message));
    if ((mapping && resource->writer && !plugin) ||
        !stream_run(db, resource, mapping, stream->plugins->config->retention_ms, &group->run, err))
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
    for (struct group *culprit = NULL; !rounds_write(groups, reading, stream->expects_new, &culprit, err);) {
        if (is_outage(err) || !culprit)
            return false;
        culprit->doom = string_copy(err->message);
    }
    struct counts all = { 0 };
    for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
        counts_add(&all, &group->outcome.counts);
        for (size_t i = 0; i < group->member_count && group->doom; i++)
            bury(stream, object_text(&stream->objects, group->members[i]), group->doom);
    }
    stream->expects_new = all.inserted && !all.updated && !all.unchanged;
    return true;
}

static bool apply(struct stream *stream, struct db *db, struct error *err)
{
    bool has_table = learn_table(stream, db, err);
    if (!has_table && is_outage(err))
        return false;
    for (struct text rest = buffer_text(&stream->bodies); rest.length;) {
        struct text message = copy_take_value(&rest);
        if (!has_table || !message_split(stream->splitter, message, &stream->objects, err))
            bury(stream, message, err->message);
    }
    CLEANUP(groups_free) struct groups groups = { 0 };
    struct reading reading = { db, stream->resource, stream->table, &stream->objects };
    return !stream->objects.count ||
           (groups_read(&groups, &reading, err) && write_groups(stream, &reading, &groups, err));
}

bool stream_apply(struct stream *stream, struct db *db, struct error *err)
{
    forget_results(stream);
    bool applied = !stream->bodies.length || apply(stream, db, err);
    /* The cause may be that the table has changed. */
    if (!applied || stream->dead_count)
        forget_table(stream);
    /* Trouble with the ledger itself is no fault of the messages. */
    if (!applied && err->kind != ERROR_STOPPED)
        err->kind = ERROR_TRANSIENT;
    return applied;
}

void stream_clear(struct stream *stream)
{
    forget_results(stream);
    buffer_free(&stream->bodies);
}

void stream_free(struct stream *stream)
{
    stream_clear(stream);
    forget_table(stream);
}
