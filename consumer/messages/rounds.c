#include "consumer/messages/rounds.h"

#include "common/ledger/tallies.h"

#include <xxhash.h>

struct queued_row {
    struct group *group;
    struct text record;
    uint64_t object, key;
    size_t turn, round;
    size_t follows; /* the turn, from 1, of its key's row before it; or 0 */
};

struct transaction {
    const struct message_source *source;
    struct queued_row *rows;
    size_t count;
    struct rejects rejects;
    int64_t next_number;
    struct experience experience;
    bool needs_order; /* see struct writer_kind */
    bool keeps_turns; /* no row is written before one that arrived earlier */
    bool met_conflict;
    struct group *culprit;
};

static void transaction_free(struct transaction *transaction)
{
    free(transaction->rows);
    rejects_free(&transaction->rejects);
}

static void refuse(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict)
{
    struct group *group = (struct group *)outcome;
    struct transaction *transaction = group->transaction;
    transaction->met_conflict |= in_conflict && !transaction->keeps_turns;
    rejects_add(&transaction->rejects, transaction->source->db, group->run,
                (uint64_t)transaction->next_number++, row->line, row->record, fault);
    outcome->counts.rejected++;
}

/* Keys that may be equal hash alike. Where some differ after all, that only costs a round. */
static uint64_t hash_key(struct converter *converter, struct record record, struct buffer *values)
{
    const struct mapping *mapping = converter->mapping;
    values->length = 0;
    converter_convert_key(converter, record, values);
    uint64_t hash = 0;
    struct text rest = buffer_text(values);
    for (size_t i = 0; i < mapping->key_count; i++) {
        const struct value_type *type = &mapping->fed[i];
        struct text value = copy_take_value(&rest);
        CLEANUP(freep) char *folded = NULL;
        if (!type_equals_by_bytes(type)) {
            CLEANUP(freep)
            char *text = string_format("%.*s", (int)value.length, value.data ? value.data : "");
            folded = type->can_copy && type->codec->is_text ? name_fold(text) : NULL;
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
    const struct queued_row *a = one, *b = other;
    return compare(a->object, b->object) ?: compare((uintptr_t)a->record.data, (uintptr_t)b->record.data);
}

static int by_key(const void *one, const void *other)
{
    const struct queued_row *a = one, *b = other;
    return compare(a->key, b->key) ?: by_arrival(a, b);
}

static int by_round(const void *one, const void *other)
{
    const struct queued_row *a = one, *b = other;
    return compare(a->round, b->round) ?: compare((uintptr_t)a->group, (uintptr_t)b->group) ?: by_arrival(a, b);
}

static void list_rows(struct transaction *transaction, struct group *group)
{
    struct converter *converter = group->resolution.converter;
    CLEANUP(buffer_free) struct buffer values = { 0 };
    for (struct text rest = buffer_text(&group->records), encoded; record_take(&rest, &encoded);) {
        struct record record;
        if (converter_decode(converter, encoded, &record))
            *APPEND(transaction->rows, transaction->count) =
                (struct queued_row){ group, encoded, record.ordinal,
                                     .key = transaction->needs_order ? 0
                                                                     : hash_key(converter, record, &values) };
    }
}

/*
 * Makes the rounds where the order must be kept: each is a stretch of one group in which no key comes twice.
 */
static void cut_stretches(struct queued_row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, by_arrival);
    for (size_t i = 0, start = 0; i < count; i++) {
        if (rows[i].group != rows[start].group || rows[i].follows > start)
            start = i;
        rows[i].round = start;
    }
}

/* Sorts the rows into the order of writing. A writer that needs the order gets every row as it comes. */
static void assign_rounds(struct transaction *transaction)
{
    struct queued_row *rows = transaction->rows;
    if (!transaction->count)
        return;
    if (transaction->keeps_turns)
        qsort(rows, transaction->count, sizeof *rows, by_arrival);
    for (size_t i = 0; i < transaction->count; i++)
        rows[i].turn = i + 1;
    qsort(rows, transaction->count, sizeof *rows, by_key);
    for (size_t i = 1; i < transaction->count && !transaction->needs_order; i++)
        if (rows[i].key == rows[i - 1].key) {
            rows[i].round = rows[i - 1].round + 1;
            rows[i].follows = rows[i - 1].turn;
        }
    if (transaction->keeps_turns)
        cut_stretches(rows, transaction->count);
    else
        qsort(rows, transaction->count, sizeof *rows, by_round);
}

static bool store_refused(struct write_loop *loop, struct error *err)
{
    struct transaction *transaction = ((struct group *)loop)->transaction;
    /* Trouble with the ledger is no fault of the group's. */
    transaction->culprit = NULL;
    return rejects_store(&transaction->rejects, loop->db, err);
}

static bool write_rows(struct transaction *transaction, struct error *err)
{
    for (size_t i = 0; i < transaction->count && !transaction->met_conflict; i++) {
        const struct queued_row *row = &transaction->rows[i];
        struct write_loop *loop = &row->group->loop;
        enum row_hint hint = transaction->experience.expects_new && !row->follows ? ROW_NEW : ROW_UNKNOWN;
        transaction->culprit = row->group;
        if (!write_loop_add(loop, row->record, hint, err))
            return false;
        if (i + 1 < transaction->count && row[1].group == row->group && row[1].round == row->round)
            continue;
        transaction->culprit = row->group;
        loop->rowset.number = transaction->next_number++;
        if (!write_loop_flush(loop, err))
            return false;
    }
    return !transaction->met_conflict;
}

static void reject_whole(struct transaction *transaction, struct group *group)
{
    const struct objects *objects = transaction->source->objects;
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    struct fault fault;
    fault_set(&fault, NULL, text_of(NULL), "%s", group->refusal);
    for (size_t i = 0; i < group->member_count; i++) {
        struct text text = object_text(objects, group->members[i]);
        struct record record = { .line = objects->items[group->members[i]].place, .fields = &text };
        encoded.length = 0;
        record_encode(&record, 1, &encoded);
        refuse(&group->loop.outcome, &(struct row){ buffer_text(&encoded), .line = record.line }, &fault,
               false);
    }
}

static bool begin_group(struct transaction *transaction, struct group *group, struct error *err)
{
    struct outcome outcome = { .counts.skipped = group->left_out,
                               .is_last_try = transaction->keeps_turns,
                               .refuse = refuse };
    write_loop_free(&group->loop);
    group->loop = (struct write_loop){ outcome, group->loop.writer, group->resolution.converter,
                                       transaction->source->db, .store_refused = store_refused };
    group->transaction = transaction;
    if (group->refusal)
        reject_whole(transaction, group);
    if (group->dead_reason || group->refusal)
        return true;
    list_rows(transaction, group);
    transaction->culprit = group;
    return group->loop.writer->begin(group->loop.writer, transaction->source->db, &(bool){ false }, err);
}

/*
 * Adds the counts to the groups' runs, in the order of their numbers, so that consumers cannot deadlock.
 */
static bool record_counts(struct db *db, const struct groups *groups, struct error *err)
{
    for (int64_t run = 0, next = INT64_MAX; run != INT64_MAX; run = next, next = INT64_MAX)
        for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
            if (!group->dead_reason && group->run == run &&
                !tally_add(db, run, &group->loop.outcome.counts, err))
                return false;
            next = group->run > run && group->run < next ? group->run : next;
        }
    return true;
}

static bool write_all(struct transaction *transaction, struct groups *groups, struct error *err)
{
    struct db *db = transaction->source->db;
    if (!tally_begin(db, transaction->source->resource, clock_ms() < transaction->experience.alone_until_ms,
                     &transaction->next_number, err))
        return false;
    for (size_t i = 0; i < groups->count; i++)
        if (!begin_group(transaction, &groups->items[i], err))
            return false;
    transaction->culprit = NULL;
    assign_rounds(transaction);
    return write_rows(transaction, err) && rejects_store(&transaction->rejects, db, err) &&
           record_counts(db, groups, err) && db_commit(db, err);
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

bool rounds_write(struct groups *groups, const struct message_source *source, struct experience experience,
                  struct group **culprit, struct error *err)
{
    bool needs_order = writer_kind_of(source->resource)->needs_order;
    for (bool keeps_turns = needs_order || keys_differ(groups);; keeps_turns = true) {
        CLEANUP(transaction_free)
        struct transaction transaction = { source, .experience = experience, .needs_order = needs_order,
                                           .keeps_turns = keeps_turns };
        bool written = write_all(&transaction, groups, err);
        db_rollback(source->db);
        *culprit = transaction.culprit;
        if (!transaction.met_conflict)
            return written;
    }
}
