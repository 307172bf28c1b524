/* The steps that cut a cell's text: `split` and `ancestors`. */
#include "common/map/each/stage.h"

enum { MOST_ANCESTORS = 64 };

#define NAME_PATH "#name"
#define PARENT_PATH "#parent"

static size_t count_pieces(struct text cell, const char *separator)
{
    size_t count = 0;
    if (text_trim(cell).length)
        for (; cell.data; count++)
            text_cut(&cell, separator);
    return count;
}

struct split_cursor {
    struct text rest;
    struct text path; /* for `ancestors`: the path of the previous member */
};

static bool open_cells(struct stage *stage, struct wide_row *row, struct error *err)
{
    stage->state = allocate(stage->source_count, sizeof(struct split_cursor));
    for (size_t source = 0; source < stage->source_count; source++)
        if (!row_want(row, stage->sources[source], FEED_SINGLE, err))
            return false;
    return true;
}

static bool begin_cells(struct stage *stage, struct wide_row *row, size_t *count, struct error *err)
{
    (void)err;
    struct split_cursor *cursors = stage->state;
    for (size_t source = 0; source < stage->source_count; source++) {
        cursors[source] = (struct split_cursor){ .rest = row->values[stage->sources[source]] };
        stage_align(stage, row, source, count_pieces(cursors[source].rest, stage->step->by), count);
    }
    if (stage->step->kind == EACH_ANCESTORS && *count > MOST_ANCESTORS)
        problem_note(row->problem, "\"%s\" has more than %d levels; check the separator: %s",
                     each_sources(stage->step)->items[0], MOST_ANCESTORS, TEXT_SHOW(cursors->rest));
    return true;
}

/* The last name takes all that is left, so that no text is dropped. */
static struct text named_part(const struct each_step *step, struct text member, const char *name)
{
    size_t place = strings_find(&step->names, name);
    for (size_t i = 0; i < place; i++)
        text_cut(&member, step->parts);
    return place + 1 == step->names.count ? text_trim(member) : text_cut(&member, step->parts);
}

static struct text paired_value(const struct each_step *step, struct text member, struct stage_output *output,
                                struct wide_row *row)
{
    struct text found = { 0 };
    for (struct text rest = member; rest.data;) {
        struct text value = text_cut(&rest, step->parts), key = text_cut(&value, step->pairs);
        if (key.length && !value.data) {
            problem_note(row->problem, "\"%s\" is no pair, as it lacks \"%s\"; correct it in: %s",
                         TEXT_SHOW(key), step->pairs, TEXT_SHOW(member));
        } else if (key.length == strlen(output->path) &&
                   strncasecmp(key.data, output->path, key.length) == 0) {
            if (found.data)
                problem_note(row->problem, "\"%s\" is there twice; remove one from: %s", output->path,
                             TEXT_SHOW(member));
            found = value;
            output->is_missing = false;
        }
    }
    return text_trim(found);
}

static enum offer offers_part(const struct each_step *step, const char *path)
{
    return step->pairs ? OFFER_IF_FOUND : strings_has(&step->names, path) ? OFFER_YES : OFFER_NO;
}

/* The whole member keeps the escapes of its parts, since a later step may cut it into them. */
static struct text output_value(const struct each_step *step, struct text member, struct stage_output *output,
                                struct wide_row *row)
{
    struct text value = member;
    if (*output->path) {
        value =
            step->pairs ? paired_value(step, member, output, row) : named_part(step, member, output->path);
        if (step->pairs)
            value = text_unescape(value, step->pairs, &output->rendered);
        value = text_unescape(value, step->parts, &output->rendered);
    }
    return text_unescape(value, step->by, &output->rendered);
}

static bool take_piece(struct stage *stage, struct wide_row *row, size_t index)
{
    (void)index;
    const struct each_step *step = stage->step;
    struct split_cursor *cursors = stage->state;
    bool is_filled = false;
    for (size_t source = 0; source < stage->source_count; source++) {
        struct text member = text_cut(&cursors[source].rest, step->by);
        is_filled |= member.length > 0;
        EACH_OUTPUT (output, stage)
            if (output->as_index == source && output->path)
                row->values[output->place] = output_value(step, member, output, row);
    }
    return is_filled;
}

const struct stage_kind split_stage = { offers_part, open_cells, begin_cells, take_piece, NULL };

static enum offer offers_ancestor_part(const struct each_step *step, const char *path)
{
    (void)step;
    return strcmp(path, NAME_PATH) == 0 || strcmp(path, PARENT_PATH) == 0 ? OFFER_YES : OFFER_NO;
}

/*
 * An ancestor's path is the cell's own text up to that level, spaces and escapes included. The last path thus
 * equals the cell, so a lookup of the same cell by another resource finds that row.
 */
static bool take_ancestor(struct stage *stage, struct wide_row *row, size_t index)
{
    (void)index;
    struct split_cursor *cursor = stage->state;
    struct text name = text_cut(&cursor->rest, stage->step->by), parent = cursor->path;
    if (!name.length)
        return false;
    const char *start = text_trim(row->values[stage->sources[0]]).data;
    cursor->path = (struct text){ start, (size_t)(name.data + name.length - start) };
    EACH_OUTPUT (output, stage)
        if (output->path)
            row->values[output->place] = !*output->path ? cursor->path
                                         : strcmp(output->path, NAME_PATH) == 0
                                             ? text_unescape(name, stage->step->by, &output->rendered)
                                             : parent;
    return true;
}

const struct stage_kind ancestors_stage = { offers_ancestor_part, open_cells, begin_cells, take_ancestor,
                                            NULL };
