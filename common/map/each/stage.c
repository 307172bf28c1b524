#include "common/map/each/stage.h"

#include "common/map/resolve.h"

const char *path_within(const char *name, const char *as)
{
    size_t length = strlen(as);
    if (strncasecmp(name, as, length) != 0 || (name[length] && name[length] != '/'))
        return NULL;
    return name + length + (name[length] == '/');
}

bool row_want(struct wide_row *row, size_t place, enum feed_shape shape, struct error *err)
{
    if (row->shapes[place] && row->shapes[place] != shape && feed_is_shaped(&row->header, place))
        return fail(
            err, ERROR_CONFIG,
            "each and a column read the field \"%s\" in different ways; fill that column from another "
            "resource",
            row->names.items[place]);
    row->shapes[place] = shape;
    return true;
}

static bool find_sources(struct stage *stage, const struct wide_row *row, struct error *err)
{
    const struct strings *names = each_sources(stage->step);
    for (size_t i = 0; i < names->count; i++)
        if (!resolve_field(&row->names, "each", names->items[i], APPEND(stage->sources, stage->source_count),
                           err))
            return false;
    return true;
}

static void add_output(struct stage *stage, struct wide_row *row, const char *name,
                       struct stage_output output)
{
    output.name = name;
    output.place = row->names.count;
    *APPEND(stage->outputs, stage->output_count) = output;
    strings_add(&row->names, name);
}

/* Adds the fields under one name of `as`, which hide any earlier fields under that name. */
static void add_outputs(struct stage *stage, struct wide_row *row, size_t as_index,
                        const struct strings *wanted)
{
    const char *as = stage->step->as.items[as_index];
    for (size_t i = 0; i < stage->first_place; i++)
        if (path_within(row->names.items[i], as))
            *row->names.items[i] = '\0';
    add_output(stage, row, as, (struct stage_output){ .as_index = as_index, .path = "" });
    for (size_t i = 0; i < wanted->count; i++) {
        const char *path = path_within(wanted->items[i], as);
        enum offer offer = !path || !*path                    ? OFFER_NO
                           : strcmp(path, POSITION_PATH) == 0 ? OFFER_YES
                           : stage->kind->offers              ? stage->kind->offers(stage->step, path)
                                                              : OFFER_NO;
        if (offer)
            add_output(stage, row, wanted->items[i],
                       (struct stage_output){
                           .as_index = as_index, .path = path, .is_missing = offer == OFFER_IF_FOUND });
    }
}

bool stage_lay_out(struct stage *stage, const struct each_step *step, struct wide_row *row,
                   const struct strings *wanted, struct error *err)
{
    static const struct stage_kind *const kinds[] = { [EACH_LIST] = &list_stage,
                                                      [EACH_SPLIT] = &split_stage,
                                                      [EACH_ANCESTORS] = &ancestors_stage,
                                                      [EACH_FAMILY] = &family_stage };
    *stage = (struct stage){ step, kinds[step->kind], .first_place = row->names.count };
    if (!(step->kind == EACH_FAMILY ? family_lay_out(stage, row, err) : find_sources(stage, row, err)))
        return false;
    for (size_t as_index = 0; as_index < step->as.count; as_index++)
        add_outputs(stage, row, as_index, wanted);
    return true;
}

bool stage_open(struct stage *stage, struct wide_row *row, struct error *err)
{
    /* Outputs that nobody reads are dropped, so that they cost nothing for each member. */
    size_t used = 0;
    EACH_OUTPUT (output, stage) {
        if (strcmp(output->path, POSITION_PATH) == 0)
            output->path = NULL;
        if (row->shapes[output->place])
            stage->outputs[used++] = *output;
    }
    stage->output_count = used;
    return stage->kind->open(stage, row, err);
}

/* `number` is not 0. This runs for every member, where printf would be slow. */
static struct text spell_number(size_t number, struct buffer *out)
{
    enum { MOST_DIGITS = 20 };
    char *end = buffer_room(out, MOST_DIGITS) + MOST_DIGITS, *at = end;
    for (; number; number /= 10)
        *--at = (char)('0' + number % 10);
    return (struct text){ at, (size_t)(end - at) };
}

bool stage_take(struct stage *stage, struct wide_row *row, size_t index)
{
    if (!stage->kind->take(stage, row, index))
        return false;
    stage->had_members = true;
    EACH_OUTPUT (output, stage)
        if (!output->path)
            row->values[output->place] = spell_number(index + 1, &output->rendered);
    return true;
}

void stage_align(const struct stage *stage, struct wide_row *row, size_t as_index, size_t members,
                 size_t *count)
{
    if (members && *count && members != *count)
        problem_note(row->problem,
                     "\"%s\" has %zu members, but the list beside it has %zu; make them equally long: %s",
                     each_sources(stage->step)->items[as_index], members, *count,
                     TEXT_SHOW(row->values[stage->sources[as_index]]));
    if (members)
        *count = members;
}

void stage_free(struct stage *stage)
{
    if (stage->state && stage->kind->close)
        stage->kind->close(stage);
    EACH_OUTPUT (output, stage)
        buffer_free(&output->rendered);
    free(stage->state);
    free(stage->outputs);
    free(stage->sources);
}
