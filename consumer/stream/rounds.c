#include "consumer/stream/rounds.h"

#include "common/ledger/stream.h"

#include <xxhash.h>

struct entry {
    struct group *group;
    struct text record;
    uint64_t object, key;
    size_t round;
};

struct pass {
    const struct reading *reading;
    struct entry *entries, *in_conflict;
    size_t count, conflict_count;
    struct rejects rejects;
    int64_t next_number;
    bool expects_new;
    struct group *culprit;
};

static void pass_free(struct pass *pass)
{
    free(pass->entries);
    free(pass->in_conflict);
    rejects_free(&pass->rejects);
}

static void refuse(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict)
{
    struct group *group = (struct group *)outcome;
    struct pass *pass = group->pass;
    if (in_conflict && !outcome->is_last_try) {
        *APPEND(pass->in_conflict, pass->conflict_count) =
            (struct entry){ group, row->record, .object = row->ordinal };
        return;
    }
    rejects_add(&pass->rejects, pass->reading->db, group->run, (uint64_t)pass->next_number++, row->line,
                row->record, fault);
    outcome->counts.rejected++;
}

/* Keys that may be equal hash alike. Where some differ after all, that only costs a round. */
static uint64_t hash_key(struct mapping *mapping, struct record *record, struct buffer *values)
{
    values->length = 0;
    record->problem = text_of("");
    mapping_convert(mapping, record, values, NULL);
    uint64_t hash = 0;
    struct text rest = buffer_text(values);
    for (size_t i = 0; i < mapping->key_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        struct text value = copy_take_value(&rest);
        CLEANUP(freep) char *folded = NULL;
        if (!mapped_equals_by_bytes(mapped)) {
            CLEANUP(freep)
            char *text = string_format("%.*s", (int)value.length, value.data ? value.data : "");
            value = text_of(folded = mapped->can_copy && mapped->codec->is_text ? name_fold(text) : NULL);
        }
        hash += XXH3_64bits(value.data, value.length);
    }
    return hash;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_arrival(const struct entry *a, const struct entry *b)
{
    return compare(a->object, b->object) ?: compare((uintptr_t)a->record.data, (uintptr_t)b->record.data);
}

static int by_key(const void *one, const void *other)
{
    const struct entry *a = one, *b = other;
    return compare(a->key, b->key) ?: by_arrival(a, b);
}

static int by_round(const void *one, const void *other)
{
    const struct entry *a = one, *b = other;
    return compare(a->round, b->round) ?: compare((uintptr_t)a->group, (uintptr_t)b->group) ?: by_arrival(a, b);
}

static void list_entries(struct pass *pass, struct group *group)
{
    struct mapping *mapping = group->resolution.mapping;
    CLEANUP(buffer_free) struct buffer values = { 0 };
    for (struct text rest = buffer_text(&group->records), encoded; record_take(&rest, &encoded);) {
        struct record record = { .fields = mapping->scratch };
        if (record_decode(encoded, mapping->fields.count, &record))
            *APPEND(pass->entries, pass->count) =
                (struct entry){ group, encoded, record.ordinal, .key = hash_key(mapping, &record, &values) };
    }
}

/* A plugin gets every row, in order, so for it a round is a stretch of one group. */
static void assign_rounds(struct pass *pass)
{
    struct entry *entries = pass->entries;
    bool is_plugin = pass->reading->resource->writer;
    if (!pass->count)
        return;
    for (size_t i = 0; i < pass->count && is_plugin; i++)
        entries[i].key = 0;
    qsort(entries, pass->count, sizeof *entries, by_key);
    for (size_t i = 1; i < pass->count; i++)
        if (entries[i].key == entries[i - 1].key)
            entries[i].round =
                entries[i - 1].round + (!is_plugin || entries[i].group != entries[i - 1].group);
    qsort(entries, pass->count, sizeof *entries, by_round);
}

static bool write_entries(struct pass *pass, const struct entry *entries, size_t count, struct error *err)
{
    CLEANUP(batch_free) struct batch batch = { 0 };
    for (const struct entry *entry = entries, *end = entries + count; entry < end; entry++) {
        struct group *group = pass->culprit = entry->group;
        enum row_hint hint =
            pass->expects_new && !entry->round && !group->outcome.is_last_try ? ROW_NEW : ROW_UNKNOWN;
        if (!batch_add(&batch, group->resolution.mapping, entry->record, hint, &group->outcome, err))
            return false;
        if (entry + 1 < end && entry[1].group == group && !batch_is_full(&batch))
            continue;
        batch.number = pass->next_number++;
        if (!group->writer->write(group->writer, pass->reading->db, &batch, &group->outcome, err))
            return false;
        batch_free(&batch);
    }
    pass->culprit = NULL;
    return true;
}

static void set_last_try(const struct groups *groups, bool is_last_try)
{
    for (size_t i = 0; i < groups->count; i++)
        groups->items[i].outcome.is_last_try = is_last_try;
}

/* A row that another stood in the way of gets one more try, before its key's next row. */
static bool write_rounds(struct pass *pass, const struct groups *groups, struct error *err)
{
    for (size_t from = 0, to = 0; from < pass->count; from = to) {
        while (to < pass->count && pass->entries[to].round == pass->entries[from].round)
            to++;
        pass->conflict_count = 0;
        set_last_try(groups, false);
        if (!write_entries(pass, pass->entries + from, to - from, err))
            return false;
        set_last_try(groups, true);
        if (pass->conflict_count && !write_entries(pass, pass->in_conflict, pass->conflict_count, err))
            return false;
    }
    return true;
}

static void reject_whole(struct pass *pass, struct group *group)
{
    const struct objects *objects = pass->reading->objects;
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    struct fault fault;
    fault_set(&fault, NULL, text_of(NULL), "%s", group->refusal);
    for (size_t i = 0; i < group->member_count; i++) {
        struct text text = object_text(objects, group->members[i]);
        struct record record = { .line = objects->items[group->members[i]].place, .fields = &text };
        encoded.length = 0;
        record_encode(&record, 1, &encoded);
        refuse(&group->outcome, &(struct row){ buffer_text(&encoded), .line = record.line }, &fault, false);
    }
}

static bool begin_group(struct pass *pass, struct group *group, struct error *err)
{
    group->outcome = (struct outcome){ .counts.skipped = group->left_out, .refuse = refuse };
    group->pass = pass;
    if (group->refusal)
        reject_whole(pass, group);
    if (group->doom || group->refusal)
        return true;
    list_entries(pass, group);
    pass->culprit = group;
    return group->writer->begin(group->writer, pass->reading->db, &(bool){ false }, err);
}

static bool land(struct pass *pass, struct groups *groups, struct error *err)
{
    struct db *db = pass->reading->db;
    if (!stream_begin(db, &pass->next_number, err))
        return false;
    for (size_t i = 0; i < groups->count; i++)
        if (!begin_group(pass, &groups->items[i], err))
            return false;
    pass->culprit = NULL;
    assign_rounds(pass);
    if (!write_rounds(pass, groups, err) || !rejects_store(&pass->rejects, db, err))
        return false;
    for (const struct group *group = groups->items; group < groups->items + groups->count; group++)
        if (!group->doom && !stream_count(db, group->run, &group->outcome.counts, err))
            return false;
    return db_commit(db, err);
}

bool rounds_write(struct groups *groups, const struct reading *reading, bool expects_new,
                  struct group **culprit, struct error *err)
{
    CLEANUP(pass_free) struct pass pass = { reading, .expects_new = expects_new };
    bool landed = land(&pass, groups, err);
    db_rollback(reading->db);
    *culprit = pass.culprit;
    return landed;
}
