#include "consumer/messages/importer.h"

#include "common/ledger/tallies.h"
#include "common/map/plugin_table.h"
#include "common/write/postgres/history.h"

enum { ALONE_MS = 60000 };

void importer_add(struct importer *importer, struct text message)
{
    copy_add_value(&importer->bodies, message);
}

static void bury(struct importer *importer, struct text body, const char *reason)
{
    strings_intern(&importer->reasons, reason);
    *APPEND(importer->dead, importer->dead_count) =
        (struct dead_letter){ body, importer->reasons.items[strings_find(&importer->reasons, reason)] };
}

static void forget_dead(struct importer *importer)
{
    free(TAKE(importer->dead));
    importer->dead_count = 0;
    strings_free(&importer->reasons);
}

static void forget_table(struct importer *importer)
{
    if (importer->splitter)
        message_splitter_free(TAKE(importer->splitter));
    if (importer->table)
        table_free(TAKE(importer->table));
}

static bool is_outage(const struct error *err)
{
    return err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED;
}

static bool learn_table(struct importer *importer, struct db *db, struct error *err)
{
    const struct resource *resource = importer->resource;
    if (importer->table || !(importer->table = table_of_resource(db, resource, err)))
        return importer->table != NULL;
    CLEANUP(strings_free) struct strings named = { 0 }, folded = { 0 };
    if (!resource->writer || resource->columns.count)
        resolve_expected(resource, importer->table, &named, &folded);
    importer->splitter = message_splitter_new(&folded);
    return true;
}

static bool give_writer(struct importer *importer, struct db *db, struct group *group, struct error *err)
{
    const struct resource *resource = importer->resource;
    struct mapping *mapping = group->resolution.mapping;
    struct plugin *plugin = NULL;
    if (mapping && (!history_prepare(db, mapping, true, err) ||
                    (resource->writer && !(plugin = plugins_open(importer->plugins, resource, err))))) {
        group->doom = string_copy(err->message);
        return !is_outage(err);
    }
    if (!tally_open(db, resource, mapping ? mapping->resource : NULL, mapping ? &mapping->fields : NULL,
                    importer->plugins->config->retention_ms, &group->run, err))
        return false;
    if (mapping)
        group->writer = plugin ? plugin_writer_new(mapping, group->run, plugin)
                               : postgres_writer_new(mapping, group->run);
    return true;
}

static bool write_groups(struct importer *importer, const struct reading *reading, struct groups *groups,
                         struct error *err)
{
    for (struct group *group = groups->items; group < groups->items + groups->count; group++)
        if (!group->doom && !give_writer(importer, reading->db, group, err))
            return false;
    for (struct group *culprit = NULL; !rounds_write(groups, reading, importer->experience, &culprit, err);) {
        if (is_outage(err) || !culprit) {
            importer->experience.alone_until_ms = clock_ms() + ALONE_MS;
            return false;
        }
        culprit->doom = string_copy(err->message);
    }
    struct counts all = { 0 };
    for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
        counts_add(&all, &group->outcome.counts);
        for (size_t i = 0; i < group->member_count && group->doom; i++)
            bury(importer, object_text(&importer->objects, group->members[i]), group->doom);
    }
    importer->applied += groups->object_count;
    importer->experience.expects_new = all.inserted && !all.updated && !all.unchanged;
    return true;
}

/* Again after an outage, since the table decides the objects' shapes. */
static bool split(struct importer *importer, struct db *db, struct error *err)
{
    bool has_table = learn_table(importer, db, err);
    if (!has_table && is_outage(err))
        return false;
    importer->is_split = true;
    if (!has_table && importer->applied) {
        while (importer->applied < importer->objects.count)
            bury(importer, object_text(&importer->objects, importer->applied++), err->message);
        return true;
    }
    objects_free(&importer->objects);
    for (struct text rest = buffer_text(&importer->bodies); rest.length;) {
        struct text message = copy_take_value(&rest);
        if ((!has_table || !message_split(importer->splitter, message, &importer->objects, err)) &&
            !importer->applied)
            bury(importer, message, err->message);
    }
    return true;
}

static bool apply(struct importer *importer, struct db *db, struct error *err)
{
    if (!importer->is_split && !split(importer, db, err))
        return false;
    CLEANUP(groups_free) struct groups groups = { 0 };
    struct reading reading = { db, importer->resource, importer->table, &importer->objects };
    return importer_is_done(importer) || (groups_read(&groups, &reading, importer->applied, err) &&
                                          write_groups(importer, &reading, &groups, err));
}

bool importer_apply(struct importer *importer, struct db *db, struct error *err)
{
    forget_dead(importer);
    bool applied = apply(importer, db, err);
    /* The cause may be that the table has changed. */
    importer->doubts_table |= importer->dead_count > 0;
    importer->is_split &= applied;
    if (!applied)
        forget_table(importer);
    /* Trouble with the ledger itself is no fault of the messages. */
    if (!applied && err->kind != ERROR_STOPPED)
        err->kind = ERROR_TRANSIENT;
    return applied;
}

void importer_clear(struct importer *importer)
{
    if (importer->doubts_table)
        forget_table(importer);
    forget_dead(importer);
    objects_free(&importer->objects);
    buffer_free(&importer->bodies);
    importer->applied = 0;
    importer->is_split = importer->doubts_table = false;
}

void importer_free(struct importer *importer)
{
    importer_clear(importer);
    forget_table(importer);
}
