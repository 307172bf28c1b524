#include "common/map/each/explosion.h"

#include "common/map/resolve.h"

enum { MOST_MEMBERS = 100000, MOST_BYTES = 256 << 20 };

static bool lay_out(struct explosion *explosion, const struct resource *resource,
                    const struct strings *wanted, struct error *err)
{
    struct wide_row *row = &explosion->row;
    explosion->fill_places = allocate(resource->fill_down.count, sizeof *explosion->fill_places);
    for (size_t i = 0; i < resource->fill_down.count; i++)
        if (!resolve_field(&row->names, "fill_down", resource->fill_down.items[i], &explosion->fill_places[i],
                           err))
            return false;
    for (size_t i = 0; i < resource->each.count; i++) {
        if (resource->each.items[i].kind == EACH_LIST && !row->header.nested_from)
            row->header.nested_from = row->names.count;
        if (!stage_lay_out(APPEND(explosion->stages, explosion->stage_count), &resource->each.items[i], row,
                           wanted, err))
            return false;
    }
    explosion->marks_numbers = row->header.nested_from > 0;
    row->shapes = allocate(row->names.count, sizeof *row->shapes);
    row->values = allocate(row->names.count, sizeof *row->values);
    row->is_number = allocate(row->names.count, sizeof *row->is_number);
    return true;
}

static bool offer_header(struct explosion *explosion, struct error *err)
{
    struct wide_row *row = &explosion->row;
    row->header.names = (const char *const *)row->names.items;
    row->header.count = row->names.count;
    row->header.shapes = row->shapes;
    if (!explosion->sink->header(explosion->sink->context, &row->header, err))
        return false;
    for (size_t i = 0; i < row->names.count; i++)
        if (row->shapes[i])
            *APPEND(explosion->used, explosion->used_count) = i;
    return true;
}

bool explosion_open(struct explosion *explosion, const struct resource *resource,
                    const struct strings *wanted, const struct feed_header *header, struct error *err)
{
    struct wide_row *row = &explosion->row;
    row->header = *header;
    row->is_xml = header->format && strcmp(header->format, "xml") == 0;
    explosion->own_count = header->count;
    for (size_t i = 0; i < header->count; i++)
        strings_add(&row->names, header->names[i]);
    if (!lay_out(explosion, resource, wanted, err) || !offer_header(explosion, err))
        return false;
    /* Backwards, because a stage must know which of its fields the later stages read. */
    for (size_t i = explosion->stage_count; i--;)
        if (!stage_open(&explosion->stages[i], row, err))
            return false;
    memcpy(header->shapes, row->shapes, header->count * sizeof *row->shapes);
    fill_down_open(&explosion->fill, explosion->fill_places, resource->fill_down.count, header);
    return true;
}

/*
 * Counts the bytes of these fields against the limits for one record. Nested steps multiply, so without
 * limits a small record could make rows without end.
 */
static bool spend_budget(struct explosion *explosion, const size_t *places, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        explosion->bytes += explosion->row.values[places[i]].length;
    return (explosion->members <= MOST_MEMBERS && explosion->bytes <= MOST_BYTES) ||
           fail(err, ERROR_FAILED,
                "line %llu: each makes more than %d members or %d MB of this one record; check its steps, or "
                "export smaller records",
                (unsigned long long)explosion->row.line, MOST_MEMBERS, MOST_BYTES >> 20);
}

/* Gives the row to the sink. A rejected row stops at stage `depth`; the fields from there on are emptied. */
static bool deliver(struct explosion *explosion, size_t depth, const char *problem, struct error *err)
{
    struct wide_row *row = &explosion->row;
    if (depth < explosion->stage_count)
        for (size_t i = explosion->stages[depth].first_place; i < row->names.count; i++)
            row->values[i] = (struct text){ 0 };
    if (!spend_budget(explosion, explosion->used, explosion->used_count, err))
        return false;
    struct feed_record record = { row->line, row->values, problem,
                                  explosion->marks_numbers ? row->is_number : NULL };
    enum feed_next next =
        explosion->has_enough ? FEED_ENOUGH : explosion->sink->record(explosion->sink->context, &record, err);
    explosion->has_enough = next == FEED_ENOUGH;
    *row->problem = '\0';
    return next != FEED_FAILED;
}

/* Runs the later stages for each member of stage `depth`. Past the last stage, the row is complete. */
static bool explode(struct explosion *explosion, size_t depth, struct error *err)
{
    struct wide_row *row = &explosion->row;
    if (*row->problem || depth == explosion->stage_count)
        return deliver(explosion, depth, *row->problem ? row->problem : NULL, err);
    struct stage *stage = &explosion->stages[depth];
    size_t count = 0;
    if (!stage->kind->begin(stage, row, &count, err))
        return false;
    explosion->members += *row->problem ? 0 : count;
    if (!spend_budget(explosion, stage->sources, stage->source_count, err))
        return false;
    if (*row->problem)
        return deliver(explosion, depth, row->problem, err);
    for (size_t i = 0; i < count; i++)
        if (stage_take(stage, row, i) && !explode(explosion, depth + 1, err))
            return false;
    return true;
}

void explosion_find_missing(const struct explosion *explosion, struct strings *missing)
{
    for (size_t i = 0; i < explosion->stage_count; i++)
        EACH_OUTPUT (output, &explosion->stages[i])
            if (output->is_missing && explosion->stages[i].had_members)
                strings_add(missing, output->name);
}

/* Even when the sink has enough, only the rest of the feed tells a rare field from a misspelt one. */
static bool may_stop(const struct explosion *explosion)
{
    CLEANUP(strings_free) struct strings missing = { 0 };
    explosion_find_missing(explosion, &missing);
    return !missing.count;
}

enum feed_next explosion_take(struct explosion *explosion, const struct feed_record *record,
                              struct error *err)
{
    struct wide_row *row = &explosion->row;
    struct feed_record read = *record;
    fill_down_apply(&explosion->fill, &read);
    memcpy(row->values, read.fields, explosion->own_count * sizeof *row->values);
    if (read.is_number)
        memcpy(row->is_number, read.is_number, explosion->own_count * sizeof *row->is_number);
    else
        memset(row->is_number, 0, explosion->own_count * sizeof *row->is_number);
    explosion->marks_numbers |= read.is_number != NULL;
    row->line = read.line;
    explosion->members = explosion->bytes = 0;
    if (!(read.problem ? deliver(explosion, 0, read.problem, err) : explode(explosion, 0, err)))
        return FEED_FAILED;
    return explosion->has_enough && may_stop(explosion) ? FEED_ENOUGH : FEED_MORE;
}

void explosion_free(struct explosion *explosion)
{
    for (size_t i = 0; i < explosion->stage_count; i++)
        stage_free(&explosion->stages[i]);
    fill_down_free(&explosion->fill);
    strings_free(&explosion->row.names);
    free(explosion->row.shapes);
    free(explosion->row.values);
    free(explosion->row.is_number);
    free(explosion->stages);
    free(explosion->fill_places);
    free(explosion->used);
    *explosion = (struct explosion){ 0 };
}
