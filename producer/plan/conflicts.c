#include "producer/plan/conflicts.h"

#include "common/read/multifile.h"

enum { SAMPLED_CONFLICTS = 10 };

struct loaded_row {
    struct buffer encoded, values;
    struct record record;
};

static void loaded_row_free(struct loaded_row *row)
{
    buffer_free(&row->encoded);
    buffer_free(&row->values);
}

static bool load(struct plan *plan, size_t ordinal, struct loaded_row *row, struct error *err)
{
    if (!plan_read(plan, ordinal, &row->encoded, err))
        return false;
    plan_convert(plan, buffer_text(&row->encoded), &row->record, NULL);
    buffer_add_text(&row->values, buffer_text(&plan->values));
    return true;
}

/* The first column in which `loser` has a value that `winner` replaces, or NULL. */
static const struct mapped_column *find_lost(const struct mapping *mapping, struct text loser,
                                             struct text winner)
{
    for (const struct mapped_column *mapped = mapping->columns; loser.length && winner.length; mapped++) {
        struct text lost = copy_take_value(&loser), won = copy_take_value(&winner);
        bool is_same = !lost.data == !won.data && lost.length == won.length &&
                       (!lost.length || memcmp(lost.data, won.data, lost.length) == 0);
        if (!is_same && !mapped->key && (lost.data || mapped->input->empty != EMPTY_IS_KEPT))
            return mapped;
    }
    return NULL;
}

static void describe(struct plan *plan, struct loaded_row *row, const struct mapped_column *lost,
                     struct buffer *out)
{
    plan_convert(plan, buffer_text(&row->encoded), &row->record, NULL);
    buffer_printf(out, "\"%s\" in line %s", TEXT_SHOW(row->record.fields[lost->input->field]),
                  MULTIFILE_LINE_SHOW(row->record.line));
}

static bool compare(struct plan *plan, size_t earlier, size_t last, struct error *err)
{
    CLEANUP(loaded_row_free) struct loaded_row loser = { 0 }, winner = { 0 };
    if (!load(plan, earlier, &loser, err) || !load(plan, last, &winner, err))
        return false;
    const struct mapped_column *lost =
        find_lost(plan->mapping, buffer_text(&loser.values), buffer_text(&winner.values));
    plan->conflicts += lost != NULL;
    if (!lost || plan->conflict_sample.count == SAMPLED_CONFLICTS)
        return true;
    CLEANUP(buffer_free) struct buffer sample = { 0 };
    EACH_MAPPED (mapped, plan->mapping)
        if (mapped->key && mapped->input->field != NOT_FOUND)
            buffer_list(&sample, ", ", "%s = %s", mapped->column->name,
                        TEXT_SHOW(winner.record.fields[mapped->input->field]));
    buffer_list(&sample, ": ", "%s ", lost->column->name);
    describe(plan, &loser, lost, &sample);
    buffer_printf(&sample, " gives way to ");
    describe(plan, &winner, lost, &sample);
    strings_add(&plan->conflict_sample, buffer_string(&sample));
    return true;
}

bool conflicts_find(struct plan *plan, struct error *err)
{
    const struct index *index = &plan->index;
    /* Where rows are merged, different fingerprints need not mean that a value is lost. */
    bool merges = plan->request.resource->empty == EMPTY_KEEP;
    for (size_t last = 0; index->previous && last < index->count; last++) {
        const struct entry *winner = &index->entries[last];
        for (uint32_t link = winner->is_replaced ? 0 : index->previous[last]; link;
             link = index->previous[link - 1]) {
            const struct entry *loser = &index->entries[link - 1];
            if (loser->state != ENTRY_SUPERSEDED || loser->fingerprint.values == winner->fingerprint.values)
                continue;
            if (!merges && !winner->is_broken && plan->conflict_sample.count == SAMPLED_CONFLICTS)
                plan->conflicts++;
            else if (!compare(plan, link - 1, last, err))
                return false;
        }
    }
    return true;
}
