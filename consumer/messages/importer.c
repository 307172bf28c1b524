#include "consumer/messages/importer.h"

#include "common/ledger/tallies.h"
#include "common/map/plugin_table.h"
#include "common/write/postgres/history_table.h"

enum { ALONE_MS = 60000 };

void importer_add(struct importer *importer, struct text message)
{
    copy_add_value(&importer->bodies, message);
}

static void add_dead_letter(struct importer *importer, struct text body, const char *reason)
{
    size_t place = strings_intern(&importer->reasons, reason);
    *APPEND(importer->dead, importer->dead_count) =
        (struct dead_letter){ body, importer->reasons.items[place] };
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
    if (!table_follows_feed(resource))
        resolve_expected(resource, importer->table, &named, &folded);
    importer->splitter = message_splitter_new(&folded);
    return true;
}

/* Fails only for an outage. Where the writer cannot be had, the group's objects are dead-lettered. */
static bool give_writer(struct importer *importer, struct db *db, struct group *group, struct error *err)
{
    const struct resource *resource = importer->resource;
    const struct mapping *mapping = group->resolution.mapping;
    if (!tally_open(db, resource, mapping ? group->resolution.converter->settings : NULL,
                    mapping ? &mapping->fields : NULL, importer->plugins->config->retention_ms, &group->run,
                    err))
        return false;
    if (!mapping ||
        (history_prepare(db, mapping, true, err) &&
         (group->loop.writer = writer_kind_of(resource)->open(mapping, group->run, importer->plugins, err))))
        return true;
    group->dead_reason = string_copy(err->message);
    return !is_outage(err);
}

static bool write_groups(struct importer *importer, const struct message_source *source,
                         struct groups *groups, struct error *err)
{
    for (struct group *group = groups->items; group < groups->items + groups->count; group++)
        if (!group->dead_reason && !give_writer(importer, source->db, group, err))
            return false;
    for (struct group *culprit = NULL; !rounds_write(groups, source, importer->experience, &culprit, err);) {
        if (is_outage(err) || !culprit) {
            importer->experience.alone_until_ms = clock_ms() + ALONE_MS;
            return false;
        }
        culprit->dead_reason = string_copy(err->message);
    }
    struct counts all = { 0 };
    for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
        counts_add(&all, &group->loop.outcome.counts);
        for (size_t i = 0; i < group->member_count && group->dead_reason; i++)
            add_dead_letter(importer, object_text(&importer->objects, group->members[i]), group->dead_reason);
    }
    importer->applied += groups->object_count;
    importer->experience.expects_new = all.inserted && !all.updated && !all.unchanged;
    return true;
}

/*
 * Splits the messages into objects. This is done again after an outage, since the table's columns decide
 * their shapes.
 */
static bool split(struct importer *importer, struct db *db, struct error *err)
{
    bool has_table = learn_table(importer, db, err);
    if (!has_table && is_outage(err))
        return false;
    importer->is_split = true;
    if (!has_table && importer->applied) {
        while (importer->applied < importer->objects.count)
            add_dead_letter(importer, object_text(&importer->objects, importer->applied++), err->message);
        return true;
    }
    objects_free(&importer->objects);
    for (struct text rest = buffer_text(&importer->bodies); rest.length;) {
        struct text message = copy_take_value(&rest);
        if ((!has_table || !message_split(importer->splitter, message, &importer->objects, err)) &&
            !importer->applied)
            add_dead_letter(importer, message, err->message);
    }
    return true;
}

static bool apply(struct importer *importer, struct db *db, struct error *err)
{
    if (!importer->is_split && !split(importer, db, err))
        return false;
    CLEANUP(groups_free) struct groups groups = { 0 };
    struct message_source source = { db, importer->resource, importer->table, &importer->objects };
    return importer_is_done(importer) || (groups_read(&groups, &source, importer->applied, err) &&
                                          write_groups(importer, &source, &groups, err));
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
