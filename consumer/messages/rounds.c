#include "consumer/messages/rounds.h"

#include "common/ledger/tallies.h"

#include <xxhash.h>

struct entry {
    struct group *group;
    struct text record;
    uint64_t object, key;
    size_t turn, round;
    size_t follows; /* the turn, from 1, of its key's row before it; or 0 */
};

struct pass {
    const struct reading *reading;
    struct entry *entries;
    size_t count;
    struct rejects rejects;
    int64_t next_number;
    struct experience experience;
    bool keeps_turns, met_conflict;
    struct group *culprit;
};

static void pass_free(struct pass *pass)
{
    free(pass->entries);
    rejects_free(&pass->rejects);
}

static void refuse(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict)
{
    struct group *group = (struct group *)outcome;
    struct pass *pass = group->pass;
    pass->met_conflict |= in_conflict && !pass->keeps_turns;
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
            folded = mapped->can_copy && mapped->codec->is_text ? name_fold(text) : NULL;
            value = text_of(folded);
        }
        hash += XXH3_64bits(value.data, value.length);
    }
    return hash;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_arrival(const void *one, const void *other)
{
    const struct entry *a = one, *b = other;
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
            *APPEND(pass->entries, pass->count) = (struct entry){
                group, encoded, record.ordinal,
                .key = pass->reading->resource->writer ? 0 : hash_key(mapping, &record, &values)
            };
    }
}

/* A round is a stretch of one group in which no key comes twice. */
static void cut_stretches(struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_arrival);
    for (size_t i = 0, start = 0; i < count; i++) {
        if (entries[i].group != entries[start].group || entries[i].follows > start)
            start = i;
        entries[i].round = start;
    }
}

/* A plugin gets every row, whatever its key. */
static void assign_rounds(struct pass *pass)
{
    struct entry *entries = pass->entries;
    if (!pass->count)
        return;
    if (pass->keeps_turns)
        qsort(entries, pass->count, sizeof *entries, by_arrival);
    for (size_t i = 0; i < pass->count; i++)
        entries[i].turn = i + 1;
    qsort(entries, pass->count, sizeof *entries, by_key);
    for (size_t i = 1; i < pass->count && !pass->reading->resource->writer; i++)
        if (entries[i].key == entries[i - 1].key) {
            entries[i].round = entries[i - 1].round + 1;
            entries[i].follows = entries[i - 1].turn;
        }
    if (pass->keeps_turns)
        cut_stretches(entries, pass->count);
    else
        qsort(entries, pass->count, sizeof *entries, by_round);
}

static bool write_entries(struct pass *pass, struct error *err)
{
    CLEANUP(rowset_free) struct rowset rowset = { 0 };
    for (size_t i = 0; i < pass->count && !pass->met_conflict; i++) {
        const struct entry *entry = &pass->entries[i];
        struct group *group = pass->culprit = entry->group;
        enum row_hint hint = pass->experience.expects_new && !entry->follows ? ROW_NEW : ROW_UNKNOWN;
        if (!rowset_add(&rowset, group->resolution.mapping, entry->record, hint, &group->outcome, err))
            return false;
        if (i + 1 < pass->count && entry[1].group == group && entry[1].round == entry->round &&
            !rowset_is_full(&rowset))
            continue;
        rowset.number = pass->next_number++;
        if (!group->writer->write(group->writer, pass->reading->db, &rowset, &group->outcome, err))
            return false;
        rowset_free(&rowset);
        pass->culprit = NULL;
        if (!rejects_store(&pass->rejects, pass->reading->db, err))
            return false;
    }
    return !pass->met_conflict;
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
    group->outcome = (struct outcome){ .counts.skipped = group->left_out,
                                       .is_last_try = pass->keeps_turns,
                                       .refuse = refuse };
    group->pass = pass;
    if (group->refusal)
        reject_whole(pass, group);
    if (group->doom || group->refusal)
        return true;
    list_entries(pass, group);
    pass->culprit = group;
    return group->writer->begin(group->writer, pass->reading->db, &(bool){ false }, err);
}

/* By the runs' numbers, so that consumers lock them in one order. */
static bool book(struct db *db, const struct groups *groups, struct error *err)
{
    for (int64_t run = 0, next = INT64_MAX; run != INT64_MAX; run = next, next = INT64_MAX)
        for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
            if (!group->doom && group->run == run && !tally_add(db, run, &group->outcome.counts, err))
                return false;
            next = group->run > run && group->run < next ? group->run : next;
        }
    return true;
}

static bool land(struct pass *pass, struct groups *groups, struct error *err)
{
    struct db *db = pass->reading->db;
    if (!tally_begin(db, pass->reading->resource, clock_ms() < pass->experience.alone_until_ms,
                     &pass->next_number, err))
        return false;
    for (size_t i = 0; i < groups->count; i++)
        if (!begin_group(pass, &groups->items[i], err))
            return false;
    pass->culprit = NULL;
    assign_rounds(pass);
    return write_entries(pass, err) && rejects_store(&pass->rejects, db, err) && book(db, groups, err) &&
           db_commit(db, err);
}

/* Without `key`, objects may name one row by different indexes. */
static bool keys_differ(const struct groups *groups)
{
    const struct strings *first = NULL;
    for (size_t i = 0; i < groups->count; i++) {
        const struct mapping *mapping = groups->items[i].resolution.mapping;
        const struct strings *key = mapping ? &mapping->resource->key : NULL;
        if (key && first && (key->count != first->count || !strings_has_all(first, key)))
            return true;
        first = first ?: key;
    }
    return false;
}

bool rounds_write(struct groups *groups, const struct reading *reading, struct experience experience,
                  struct group **culprit, struct error *err)
{
    for (bool keeps_turns = reading->resource->writer || keys_differ(groups);; keeps_turns = true) {
        CLEANUP(pass_free)
        struct pass pass = { reading, .experience = experience, .keeps_turns = keeps_turns };
        bool landed = land(&pass, groups, err);
        db_rollback(reading->db);
        *culprit = pass.culprit;
        if (!pass.met_conflict)
            return landed;
    }
}
