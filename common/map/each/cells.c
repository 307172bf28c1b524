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

struct cursor {
    struct text rest;
    struct text path; /* the latest ancestor */
};

static bool open_cells(struct stage *stage, struct wide_row *row, struct error *err)
{
    stage->state = allocate(stage->source_count, sizeof(struct cursor));
    for (size_t lane = 0; lane < stage->source_count; lane++)
        if (!row_want(row, stage->sources[lane], FEED_SINGLE, err))
            return false;
    return true;
}

static bool begin_cells(struct stage *stage, struct wide_row *row, size_t *count, struct error *err)
{
    (void)err;
    struct cursor *cursors = stage->state;
    for (size_t lane = 0; lane < stage->source_count; lane++) {
        cursors[lane] = (struct cursor){ .rest = row->values[stage->sources[lane]] };
        stage_align(stage, row, lane, count_pieces(cursors[lane].rest, stage->step->by), count);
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

static struct text paired_value(const struct each_step *step, struct text member, struct outlet *outlet,
                                struct wide_row *row)
{
    struct text found = { 0 };
    for (struct text rest = member; rest.data;) {
        struct text value = text_cut(&rest, step->parts), key = text_cut(&value, step->pairs);
        if (key.length && !value.data) {
            problem_note(row->problem, "\"%s\" is no pair, as it lacks \"%s\"; correct it in: %s",
                         TEXT_SHOW(key), step->pairs, TEXT_SHOW(member));
        } else if (key.length == strlen(outlet->path) &&
                   strncasecmp(key.data, outlet->path, key.length) == 0) {
            if (found.data)
                problem_note(row->problem, "\"%s\" is there twice; remove one from: %s", outlet->path,
                             TEXT_SHOW(member));
            found = value;
            outlet->is_missing = false;
        }
    }
    return text_trim(found);
}

static enum offer offers_part(const struct each_step *step, const char *path)
{
    return step->pairs ? OFFER_IF_FOUND : strings_has(&step->names, path) ? OFFER_YES : OFFER_NO;
}

/* The whole member keeps the escapes of its parts, since a later step may cut it into them. */
static struct text outlet_value(const struct each_step *step, struct text member, struct outlet *outlet,
                                struct wide_row *row)
{
    struct text value = member;
    if (*outlet->path) {
        value =
            step->pairs ? paired_value(step, member, outlet, row) : named_part(step, member, outlet->path);
        if (step->pairs)
            value = text_unescape(value, step->pairs, &outlet->rendered);
        value = text_unescape(value, step->parts, &outlet->rendered);
    }
    return text_unescape(value, step->by, &outlet->rendered);
}

static bool take_piece(struct stage *stage, struct wide_row *row, size_t index)
{
    (void)index;
    const struct each_step *step = stage->step;
    struct cursor *cursors = stage->state;
    bool is_filled = false;
    for (size_t lane = 0; lane < stage->source_count; lane++) {
        struct text member = text_cut(&cursors[lane].rest, step->by);
        is_filled |= member.length > 0;
        EACH_OUTLET (outlet, stage)
            if (outlet->lane == lane && outlet->path)
                row->values[outlet->place] = outlet_value(step, member, outlet, row);
    }
    return is_filled;
}

const struct stage_kind split_stage = { offers_part, open_cells, begin_cells, take_piece, NULL };

static enum offer offers_kin(const struct each_step *step, const char *path)
{
    (void)step;
    return strcmp(path, NAME_PATH) == 0 || strcmp(path, PARENT_PATH) == 0 ? OFFER_YES : OFFER_NO;
}

/* A path is the cell's own text up to there, so that the whole cell finds its row in a lookup. */
static bool take_ancestor(struct stage *stage, struct wide_row *row, size_t index)
{
    (void)index;
    struct cursor *cursor = stage->state;
    struct text name = text_cut(&cursor->rest, stage->step->by), parent = cursor->path;
    if (!name.length)
        return false;
    const char *start = text_trim(row->values[stage->sources[0]]).data;
    cursor->path = (struct text){ start, (size_t)(name.data + name.length - start) };
    EACH_OUTLET (outlet, stage)
        if (outlet->path)
            row->values[outlet->place] = !*outlet->path ? cursor->path
                                         : strcmp(outlet->path, NAME_PATH) == 0
                                             ? text_unescape(name, stage->step->by, &outlet->rendered)
                                             : parent;
    return true;
}

const struct stage_kind ancestors_stage = { offers_kin, open_cells, begin_cells, take_ancestor, NULL };
