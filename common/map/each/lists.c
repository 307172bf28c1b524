/*
 * The step `list`. Its source is always JSON text: the reader renders a nested JSON or XML list as JSON, so
 * it looks the same as a cell with a JSON array. The text is parsed onto a tape (see common/read/tree), and
 * the paths within a member are matched as a reader matches those within a record.
 */
#include "common/map/each/stage.h"
#include "common/read/json/parser.h"
#include "common/read/tree/fields.h"
#include "common/read/tree/render.h"

#define TEXT_KEY "#text"

/*
 * Parses all the cells of one source field, so that its table of paths is built only once. It sees them as
 * one endless list of records, each with the cell as its only value.
 */
struct cell_parser {
    struct paths paths;
    struct walk walk;
    struct json_parser json;
    const struct path *root;
    size_t known_paths;            /* paths.count when the selectors were last made */
    const struct item *next, *end; /* the members of the current cell that are left */
};

struct lists {
    struct cell_parser *parsers; /* for each source */
    struct selector *selectors;  /* for each output; without steps until its path has been met */
    struct matches matches;
    struct tape member; /* the current member, as a view of its parser's tape */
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

static void open_cell_parser(struct cell_parser *parser)
{
    paths_init(&parser->paths);
    path_want(parser->paths.all[0]);
    parser->walk =
        (struct walk){ .paths = &parser->paths, .records = parser->paths.all[0], .deliver = keep_tape };
    walk_start(&parser->walk);
    json_parser_open(&parser->json, &parser->walk, true);
    walk_open(&parser->walk, ITEM_LIST);
}

static bool open_lists(struct stage *stage, struct wide_row *row, struct error *err)
{
    struct lists *lists = stage->state = allocate(1, sizeof *lists);
    lists->parsers = allocate(stage->source_count, sizeof *lists->parsers);
    lists->selectors = allocate(stage->output_count, sizeof *lists->selectors);
    EACH_OUTPUT (output, stage)
        if (output->path && strcmp(output->path, TEXT_KEY) == 0)
            output->path = "";
    bool is_open = true;
    for (size_t i = 0; i < stage->source_count; i++) {
        open_cell_parser(&lists->parsers[i]);
        is_open = is_open && row_want(row, stage->sources[i], FEED_JSON, err);
    }
    return is_open;
}

/* Why the cell is not one JSON value, or NULL. */
static const char *parse_cell(struct cell_parser *parser, const char *name, struct text cell)
{
    struct walk *walk = &parser->walk;
    if (!walk_open(walk, ITEM_OBJECT) || !walk_name(walk, text_of(name)))
        return "its name is too long";
    parser->root = walk->named;
    if (!json_parser_feed(&parser->json, &cell, true) ||
        !json_parser_feed(&parser->json, &(struct text){ "\n", 1 }, true))
        return parser->json.error;
    if (walk->top != walk->record || walk->tape.count == 1)
        return "it ends too early";
    return walk->tape.items[1].size + 1 < walk->tape.count ? "it holds several values" : NULL;
}

static bool read_cell(struct cell_parser *parser, const char *name, struct text cell, struct wide_row *row,
                      struct error *err)
{
    struct walk *walk = &parser->walk;
    walk->err = err;
    parser->json.line = row->line;
    const char *cause = parse_cell(parser, name, cell);
    if (walk->state != FEED_MORE)
        return false;
    if (cause) {
        problem_note(row->problem, "\"%s\" is not valid JSON (%s): %s", name, cause, TEXT_SHOW(cell));
        json_parser_free(&parser->json);
        json_parser_open(&parser->json, walk, true);
    } else if (*walk->tape.problem) {
        problem_note(row->problem, "%s", walk->tape.problem);
    }
    parser->next = walk->tape.items + 1;
    parser->end = walk->tape.items + walk->tape.count;
    return walk_deliver(walk);
}

/* Gives the next member, or NULL. Nested lists are flattened, since a path through two lists gives those. */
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

/* A selector can only name paths that have been seen, so they are made again when a cell brings new ones. */
static void renew_selectors(struct stage *stage, size_t place)
{
    struct lists *lists = stage->state;
    struct cell_parser *parser = &lists->parsers[place];
    parser->known_paths = parser->paths.count;
    EACH_OUTPUT (output, stage) {
        struct selector *selector = &lists->selectors[output - stage->outputs];
        if (output->as_index != place || !output->path || !*output->path)
            continue;
        free(selector->steps);
        *selector = (struct selector){ 0 };
        if (!selector_parse(selector, &parser->paths, parser->root, output->path))
            selector->count = 0;
    }
}

static bool begin_lists(struct stage *stage, struct wide_row *row, size_t *count, struct error *err)
{
    for (size_t i = 0; i < stage->source_count; i++) {
        struct cell_parser *parser = &((struct lists *)stage->state)->parsers[i];
        struct text cell = text_trim(row->values[stage->sources[i]]);
        parser->next = parser->end = NULL;
        if (cell.length && !read_cell(parser, stage->step->as.items[i], cell, row, err))
            return false;
        if (cell.length && parser->known_paths != parser->paths.count)
            renew_selectors(stage, i);
        size_t members = 0;
        for (const struct item *next = parser->next; next_member(&next, parser->end);)
            members++;
        stage_align(stage, row, i, members, count);
    }
    return true;
}

/*
 * An XML element with attributes or children arrives as a JSON object. This gives what an XML reader would
 * take as its value: its "#text", or its only child if a list is wanted. NULL if it has only attributes.
 */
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
    EACH_OUTPUT (output, stage)
        if (output->path && strcmp(output->path, path) == 0)
            return true;
    return false;
}

/*
 * Rejects a member that lacks "price" but has "Price". To take that value would be a guess, and so would
 * NULL.
 */
static void check_other_case(const struct stage *stage, const struct stage_output *output,
                             struct wide_row *row)
{
    const struct item *member = ((struct lists *)stage->state)->member.items;
    for (const struct item *item = member + 1; item < member + member->size; item++) {
        const char *path = path_from(item->path, member->path);
        if (strcasecmp(path, output->path) == 0 && !is_imported(stage, path))
            problem_note(row->problem,
                         "the member has \"%s\" but no \"%s\"; spell it one way, or import both", path,
                         output->path);
    }
}

static void render_output(struct stage *stage, struct stage_output *output, struct wide_row *row)
{
    struct lists *lists = stage->state;
    const struct item *member = lists->member.items;
    struct matches itself = { &member, .count = 1 }, *matches = *output->path ? &lists->matches : &itself;
    if (*output->path)
        selector_match(&lists->selectors[output - stage->outputs], &lists->member, matches);
    if (matches->count)
        output->is_missing = false;
    else
        check_other_case(stage, output, row);
    if (row->is_xml)
        keep_element_values(matches, row->shapes[output->place]);
    output->rendered.length = 0;
    row->is_number[output->place] =
        matches->count &&
        fields_render(&lists->member, matches, row->shapes[output->place], output->name, &output->rendered);
    row->values[output->place] = buffer_text(&output->rendered);
}

static bool take_item(struct stage *stage, struct wide_row *row, size_t index)
{
    (void)index;
    struct lists *lists = stage->state;
    bool is_filled = false;
    *lists->member.problem = '\0';
    for (size_t i = 0; i < stage->source_count; i++) {
        struct cell_parser *parser = &lists->parsers[i];
        const struct item *item = next_member(&parser->next, parser->end);
        lists->member.items = (struct item *)item;
        lists->member.bytes = parser->walk.tape.bytes;
        bool has_value = item && (item->size > 1 || text_trim(item_text(&lists->member, item)).length);
        is_filled |= has_value;
        EACH_OUTPUT (output, stage) {
            if (output->as_index == i && output->path && has_value)
                render_output(stage, output, row);
            else if (output->as_index == i)
                row->values[output->place] = (struct text){ 0 };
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
        json_parser_free(&lists->parsers[i].json);
        walk_free(&lists->parsers[i].walk);
        paths_free(&lists->parsers[i].paths);
    }
    for (size_t i = 0; i < stage->output_count; i++)
        free(lists->selectors[i].steps);
    free(lists->parsers);
    free(lists->selectors);
    free(lists->matches.items);
}

const struct stage_kind list_stage = { offers_path, open_lists, begin_lists, take_item, close_lists };
