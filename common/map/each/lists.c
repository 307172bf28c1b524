/* The step `list`. A nested list reaches it as JSON, just as a cell does that holds a JSON array. */
#include "common/map/each/stage.h"
#include "common/read/json/parser.h"
#include "common/read/tree/fields.h"
#include "common/read/tree/render.h"

#define TEXT_KEY "#text"

/* One parser serves all of a field's cells: each becomes the only value of a record on its tape. */
struct lane {
    struct paths paths;
    struct walk walk;
    struct json_parser parser;
    const struct path *root;
    size_t known_paths; /* when the selectors were made */
    const struct item *next, *end;
};

struct lists {
    struct lane *lanes;
    struct selector *selectors; /* for each outlet; without steps until its path has been met */
    struct matches matches;
    struct tape member; /* a view of a lane's tape */
};

static enum offer offers_path(const struct each_step *step, const char *path)
{
    (void)step;
    return strcmp(path, TEXT_KEY) == 0 ? OFFER_YES : OFFER_IF_FOUND;
}

static enum feed_next keep_tape(void *context, struct tape *tape, struct error *err)
{
    (void)context;
    (void)tape;
    (void)err;
    return FEED_MORE;
}

static void open_lane(struct lane *lane)
{
    paths_init(&lane->paths);
    path_want(lane->paths.all[0]);
    lane->walk = (struct walk){ .paths = &lane->paths, .records = lane->paths.all[0], .deliver = keep_tape };
    walk_start(&lane->walk);
    json_parser_open(&lane->parser, &lane->walk, true);
    walk_open(&lane->walk, ITEM_LIST);
}

static bool open_lists(struct stage *stage, struct wide_row *row, struct error *err)
{
    struct lists *lists = stage->state = allocate(1, sizeof *lists);
    lists->lanes = allocate(stage->source_count, sizeof *lists->lanes);
    lists->selectors = allocate(stage->outlet_count, sizeof *lists->selectors);
    EACH_OUTLET (outlet, stage)
        if (outlet->path && strcmp(outlet->path, TEXT_KEY) == 0)
            outlet->path = "";
    bool is_open = true;
    for (size_t i = 0; i < stage->source_count; i++) {
        open_lane(&lists->lanes[i]);
        is_open = is_open && row_want(row, stage->sources[i], FEED_JSON, err);
    }
    return is_open;
}

/* Why the cell is not one JSON value, or NULL. */
static const char *parse_cell(struct lane *lane, const char *name, struct text cell)
{
    struct walk *walk = &lane->walk;
    if (!walk_open(walk, ITEM_OBJECT) || !walk_name(walk, text_of(name)))
        return "its name is too long";
    lane->root = walk->named;
    if (!json_parser_feed(&lane->parser, &cell, true) ||
        !json_parser_feed(&lane->parser, &(struct text){ "\n", 1 }, true))
        return lane->parser.error;
    if (walk->top != walk->record || walk->tape.count == 1)
        return "it ends too early";
    return walk->tape.items[1].size + 1 < walk->tape.count ? "it holds several values" : NULL;
}

static bool read_cell(struct lane *lane, const char *name, struct text cell, struct wide_row *row,
                      struct error *err)
{
    struct walk *walk = &lane->walk;
    walk->err = err;
    lane->parser.line = row->line;
    const char *cause = parse_cell(lane, name, cell);
    if (walk->state != FEED_MORE)
        return false;
    if (cause) {
        problem_note(row->problem, "\"%s\" is not valid JSON (%s): %s", name, cause, TEXT_SHOW(cell));
        json_parser_free(&lane->parser);
        json_parser_open(&lane->parser, walk, true);
    } else if (*walk->tape.problem) {
        problem_note(row->problem, "%s", walk->tape.problem);
    }
    lane->next = walk->tape.items + 1;
    lane->end = walk->tape.items + walk->tape.count;
    return walk_deliver(walk);
}

/* Lists within the list count as one, since a path through a list gives one for each of its members. */
static const struct item *next_member(const struct item **next, const struct item *end)
{
    while (*next != end && (*next)->kind == ITEM_LIST)
        ++*next;
    if (*next == end)
        return NULL;
    const struct item *member = *next;
    *next += member->size;
    return member;
}

static void renew_selectors(struct stage *stage, size_t place)
{
    struct lists *lists = stage->state;
    struct lane *lane = &lists->lanes[place];
    lane->known_paths = lane->paths.count;
    EACH_OUTLET (outlet, stage) {
        struct selector *selector = &lists->selectors[outlet - stage->outlets];
        if (outlet->lane != place || !outlet->path || !*outlet->path)
            continue;
        free(selector->steps);
        *selector = (struct selector){ 0 };
        if (!selector_parse(selector, &lane->paths, lane->root, outlet->path))
            selector->count = 0;
    }
}

static bool begin_lists(struct stage *stage, struct wide_row *row, size_t *count, struct error *err)
{
    for (size_t i = 0; i < stage->source_count; i++) {
        struct lane *lane = &((struct lists *)stage->state)->lanes[i];
        struct text cell = text_trim(row->values[stage->sources[i]]);
        lane->next = lane->end = NULL;
        if (cell.length && !read_cell(lane, stage->step->as.items[i], cell, row, err))
            return false;
        if (cell.length && lane->known_paths != lane->paths.count)
            renew_selectors(stage, i);
        size_t members = 0;
        for (const struct item *next = lane->next; next_member(&next, lane->end);)
            members++;
        stage_align(stage, row, i, members, count);
    }
    return true;
}

/* Undoes what JSON did to an element: its text is its value, and a list may be wrapped. NULL if blank. */
static const struct item *element_value(const struct item *item, enum feed_shape shape)
{
    const struct item *content = NULL;
    if (item->kind != ITEM_OBJECT || shape == FEED_JSON)
        return item;
    EACH_CHILD (child, item) {
        if (child->path->name.data[0] == '@')
            continue;
        if (content)
            return item;
        content = child;
    }
    return !content || shape == FEED_LIST || path_is_named(content->path, text_of(TEXT_KEY)) ? content : item;
}

static void keep_element_values(struct matches *matches, enum feed_shape shape)
{
    size_t kept = 0;
    for (size_t i = 0; i < matches->count; i++)
        if ((matches->items[kept] = element_value(matches->items[i], shape)))
            kept++;
    matches->count = kept;
}

static bool is_imported(const struct stage *stage, const char *path)
{
    EACH_OUTLET (outlet, stage)
        if (outlet->path && strcmp(outlet->path, path) == 0)
            return true;
    return false;
}

/* Whether "Price" is the "price" of other members is a guess, and so is that this one has none. */
static void check_twins(const struct stage *stage, const struct outlet *outlet, struct wide_row *row)
{
    const struct item *member = ((struct lists *)stage->state)->member.items;
    for (const struct item *item = member + 1; item < member + member->size; item++) {
        const char *path = path_from(item->path, member->path);
        if (strcasecmp(path, outlet->path) == 0 && !is_imported(stage, path))
            problem_note(row->problem,
                         "the member has \"%s\" but no \"%s\"; spell it one way, or import both", path,
                         outlet->path);
    }
}

static void render_outlet(struct stage *stage, struct outlet *outlet, struct wide_row *row)
{
    struct lists *lists = stage->state;
    const struct item *member = lists->member.items;
    struct matches itself = { &member, .count = 1 }, *matches = *outlet->path ? &lists->matches : &itself;
    if (*outlet->path)
        selector_match(&lists->selectors[outlet - stage->outlets], &lists->member, matches);
    if (matches->count)
        outlet->is_missing = false;
    else
        check_twins(stage, outlet, row);
    if (row->is_xml)
        keep_element_values(matches, row->shapes[outlet->place]);
    outlet->rendered.length = 0;
    row->is_number[outlet->place] =
        matches->count &&
        fields_render(&lists->member, matches, row->shapes[outlet->place], outlet->name, &outlet->rendered);
    row->values[outlet->place] = buffer_text(&outlet->rendered);
}

static bool take_item(struct stage *stage, struct wide_row *row, size_t index)
{
    (void)index;
    struct lists *lists = stage->state;
    bool is_filled = false;
    *lists->member.problem = '\0';
    for (size_t i = 0; i < stage->source_count; i++) {
        struct lane *lane = &lists->lanes[i];
        const struct item *item = next_member(&lane->next, lane->end);
        lists->member.items = (struct item *)item;
        lists->member.bytes = lane->walk.tape.bytes;
        bool has_value = item && (item->size > 1 || text_trim(item_text(&lists->member, item)).length);
        is_filled |= has_value;
        EACH_OUTLET (outlet, stage) {
            if (outlet->lane == i && outlet->path && has_value)
                render_outlet(stage, outlet, row);
            else if (outlet->lane == i)
                row->values[outlet->place] = (struct text){ 0 };
        }
    }
    if (*lists->member.problem)
        problem_note(row->problem, "%s", lists->member.problem);
    return is_filled;
}

static void close_lists(struct stage *stage)
{
    struct lists *lists = stage->state;
    for (size_t i = 0; i < stage->source_count; i++) {
        json_parser_free(&lists->lanes[i].parser);
        walk_free(&lists->lanes[i].walk);
        paths_free(&lists->lanes[i].paths);
    }
    for (size_t i = 0; i < stage->outlet_count; i++)
        free(lists->selectors[i].steps);
    free(lists->lanes);
    free(lists->selectors);
    free(lists->matches.items);
}

const struct stage_kind list_stage = { offers_path, open_lists, begin_lists, take_item, close_lists };
