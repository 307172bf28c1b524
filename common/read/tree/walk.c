#include "common/read/tree/walk.h"

#include "common/read/scan.h"
#include "common/read/tree/inner.h"

#include <inttypes.h>

/*
 * A value at the top level has no name. Its path is the document's, or the merged one if the pattern has
 * "/".
 */
static void name_root(struct walk *walk)
{
    const struct paths *paths = walk->paths;
    walk->named = paths->pattern.first & paths->pattern.ends ? paths->merged : paths->all[0];
    walk->named_steps = walk->frames[0].steps = paths->pattern.first;
}

void walk_start(struct walk *walk)
{
    struct path *document = walk->paths->all[0];
    for (size_t i = 0; i < walk->paths->count; i++) {
        struct path *path = walk->paths->all[i];
        path->count = path->holder = path->record = 0;
    }
    walk->frames[0] = (struct frame){ document, &document->first, .serial = 1, .kind = ITEM_ELEMENT };
    walk->serial = 1;
    walk->top = walk->frames;
    name_root(walk);
    walk->tape.items = reallocate(NULL, walk->records ? TAPE_MOST_ITEMS : 1, sizeof *walk->tape.items);
    buffer_room(&walk->tape.bytes, 1);
    if (walk->takes_document) {
        walk->record = walk->top;
        walk->top->item = walk->tape.items;
        *walk->top->item = (struct item){ document, .kind = ITEM_ELEMENT };
        walk->tape.record = walk->tape.count = 1;
    }
}

void walk_free(struct walk *walk)
{
    free(walk->tape.items);
    buffer_free(&walk->tape.bytes);
    inner_forget_all(walk);
    for (size_t i = 0; i < COUNT_OF(walk->keys); i++)
        buffer_free(&walk->keys[i].text);
}

bool walk_fail(struct walk *walk, const char *format, ...)
{
    if (walk->state != FEED_MORE)
        return false;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = string_vformat(format, arguments);
    va_end(arguments);
    walk->state = FEED_FAILED;
    return fail(walk->err, ERROR_FAILED, "line %" PRIu64 ": %s", walk->line(walk->parser), message);
}

bool walk_fail_on_size(struct walk *walk)
{
    walk->is_oversized = true;
    return walk_fail(walk,
                     "a record is larger than %d MB or %d values; if it holds many rows, set `records` to "
                     "their path",
                     FEED_MAX_RECORD_BYTES >> 20, TAPE_MOST_ITEMS);
}

bool walk_advance(struct walk *walk, size_t bytes)
{
    if (walk->state != FEED_MORE)
        return false;
    walk->stalled_bytes = walk->progress == walk->checked_progress ? walk->stalled_bytes + bytes : 0;
    walk->checked_progress = walk->progress;
    if (walk->stalled_bytes > FEED_MAX_RECORD_BYTES)
        return walk_fail_on_size(walk);
    walk->bytes += bytes;
    if (walk->enough_bytes && walk->bytes >= walk->enough_bytes)
        walk->state = FEED_ENOUGH;
    return walk->state == FEED_MORE;
}

void walk_reject(struct walk *walk, const struct path *path, const char *cause)
{
    /* The record that this name belongs to is not open yet, so add_key reports the fault. */
    if (path == walk->paths->merged && walk->paths->pattern.has_keys && walk->top->kind == ITEM_OBJECT)
        walk->keys[walk->top - walk->frames].fault = cause;
    else if (walk->record && path->is_kept)
        problem_note(inner_problem(walk), "\"%s\" has %s",
                     path == walk->records ? path_shown(path) : path_from(path, walk->records), cause);
}

/* A name that repeats within its parent makes a list in XML, and is a fault in JSON. */
static bool note_repeat(struct walk *walk, struct path *path)
{
    if (walk->top->kind == ITEM_ELEMENT)
        path->is_list = true;
    else if (walk->record)
        walk_reject(walk, path, "two values, as its key is there twice; remove one");
    else if (path->is_kept && walk->records)
        return walk_fail(walk, "the key of %s is there twice; remove one", TEXT_SHOW(text_of(path->full)));
    return true;
}

/* If the child `name` is a record by the pattern, gives it the merged path and returns true. */
static bool matches_pattern(struct walk *walk, struct text name)
{
    const struct pattern *pattern = &walk->paths->pattern;
    struct frame *top = walk->top;
    if (top->kind == ITEM_ELEMENT && name.data[0] == '@')
        return false;
    walk->named_steps = pattern_step(pattern, top->steps, name);
    if (!(walk->named_steps & pattern->ends))
        return false;
    top->path->holds_merged = true;
    walk->named = walk->paths->merged;
    struct member_name *key = &walk->keys[top - walk->frames];
    key->text.length = 0;
    key->fault = NULL;
    buffer_add_text(&key->text, name);
    return true;
}

bool walk_name(struct walk *walk, struct text name)
{
    struct frame *top = walk->top;
    walk->named_steps = 0;
    if (top->steps && matches_pattern(walk, name))
        return true;
    struct path *path = *top->guess;
    if (!path || !path_is_named(path, name)) {
        path = paths_enter(walk->paths, top->path, name, walk->err);
        if (!path)
            return walk_fail(walk, "%s", walk->err->message);
        *top->guess = path;
    }
    top->guess = &path->follower;
    walk->named = path;
    bool is_repeat = path->holder == top->serial;
    path->holder = top->serial;
    return !is_repeat || note_repeat(walk, path);
}

static inline struct item *add_item(struct walk *walk, const struct path *path, enum item_kind kind)
{
    struct tape *tape = &walk->tape;
    if (tape->count == TAPE_MOST_ITEMS) {
        walk_fail_on_size(walk);
        return NULL;
    }
    struct item *item = &tape->items[tape->count++];
    *item = (struct item){ path, (uint32_t)tape->bytes.length, .size = 1, .kind = kind };
    return item;
}

/* Adds an item, lets its path point to it, and links it to an earlier sibling element of the same name. */
static inline struct item *keep(struct walk *walk, struct path *path, enum item_kind kind)
{
    struct tape *tape = &walk->tape;
    struct item *item = add_item(walk, path, kind), *earlier = &tape->items[path->item];
    if (!item)
        return NULL;
    path->is_alone = path->record != tape->record;
    if (!path->is_alone && kind == ITEM_ELEMENT && earlier > walk->top->item) {
        earlier->to_repeat = (uint32_t)(item - earlier);
        item->is_repeat = true;
    }
    path->record = tape->record;
    path->item = tape->count - 1;
    return item;
}

static inline bool add_bytes(struct walk *walk, struct item *item, struct text text)
{
    if (walk->tape.bytes.length + text.length > FEED_MAX_RECORD_BYTES)
        return walk_fail_on_size(walk);
    buffer_add_text(&walk->tape.bytes, text);
    item->length += (uint32_t)text.length;
    return true;
}

static void start_record(struct walk *walk)
{
    struct tape *tape = &walk->tape;
    walk->record = walk->top;
    tape->record++;
    tape->line = walk->line(walk->parser);
    tape->count = 0;
    tape->bytes.length = 0;
    *tape->problem = '\0';
}

static void check_record_kind(struct walk *walk)
{
    if (walk->top->kind != ITEM_OBJECT && walk->top->kind != ITEM_ELEMENT)
        problem_note(inner_problem(walk),
                     "the record is not an object with named fields; check the export, or `records`");
}

/* The name that the innermost open object, or the list around it, has in its parent. */
static const struct member_name *name_of_top(const struct walk *walk)
{
    const struct frame *holder = walk->top - 1;
    while (holder->kind == ITEM_LIST)
        holder--;
    return &walk->keys[holder - walk->frames];
}

/* Gives the record that was just opened its name as a field, which the pattern must not match. */
static bool add_key(struct walk *walk)
{
    const struct member_name *key = name_of_top(walk);
    step_set steps = walk->top->steps;
    walk->top->steps = 0;
    bool goes_on = walk_name(walk, text_of(KEY_FIELD));
    walk->top->steps = steps;
    if (goes_on && key->fault)
        walk_reject(walk, walk->named, key->fault);
    return goes_on && walk_value(walk, ITEM_STRING, buffer_text(&key->text));
}

/* Several objects at the top level are a list of records. Any other second value may be an error's text. */
static bool count_root(struct walk *walk, struct path *path, enum item_kind kind)
{
    if (!walk->root_count++) {
        walk->root_kind = kind;
        return true;
    }
    path->is_list = true;
    if (kind != ITEM_OBJECT || walk->root_kind != ITEM_OBJECT)
        return walk_fail(walk, "the JSON is malformed (more follows its end); have its export mended");
    return !walk->records || walk->records == path ||
           walk_fail(walk, "a second JSON document starts; export one, or set `records` to \"/\" if each is "
                           "a record");
}

/* Whether a value at the records' path is a record, and not the list of them or its absence. */
static bool is_record(const struct walk *walk, enum item_kind kind)
{
    return walk->top->kind == ITEM_LIST || (kind != ITEM_LIST && kind != ITEM_NULL);
}

bool walk_open(struct walk *walk, enum item_kind kind)
{
    if (walk->top == walk->frames + TREE_MOST_DEPTH)
        return walk_fail(walk, "the nesting is deeper than %d levels; export it flatter", TREE_MOST_DEPTH);
    struct path *path = walk_place(walk);
    if (walk->top == walk->frames && !count_root(walk, path, kind))
        return false;
    bool is_value = is_record(walk, kind), is_merged = path == walk->paths->merged;
    path->has_objects |= kind == ITEM_OBJECT;
    path->count += is_value;
    path->has_values |= is_value;
    path->is_list |= kind == ITEM_LIST;
    bool is_wanted = path == walk->records && is_value && !walk->takes_document;
    bool starts = is_wanted && !walk->record;
    bool is_inner = is_wanted && is_merged && walk->record && walk->top >= walk->record &&
                    walk->record->kind != ITEM_LIST;
    walk->progress += !walk->record || is_inner || walk->takes_document;
    walk->inner_total += is_merged && is_value && walk->top > walk->frames + 1;
    if (kind == ITEM_ELEMENT)
        walk->top->text = NULL;
    struct frame *frame = walk->top + 1;
    *frame = (struct frame){ path, &path->first, .serial = ++walk->serial, .inner = walk->top->inner,
                             .kind = kind };
    frame->steps = walk->top->kind == ITEM_LIST ? walk->top->steps : walk->named_steps;
    if (walk->record && path->is_kept)
        frame->item = keep(walk, path, kind);
    walk->top = frame;
    if (starts) {
        start_record(walk);
        frame->item = add_item(walk, path, kind);
    }
    if (is_inner && frame->item)
        inner_start(walk);
    if (starts || is_inner)
        check_record_kind(walk);
    frame->text = frame->item;
    if (is_merged && kind == ITEM_OBJECT && walk->paths->pattern.has_keys && walk->state == FEED_MORE)
        return add_key(walk);
    return walk->state == FEED_MORE;
}

bool walk_text(struct walk *walk, struct text text)
{
    struct frame *top = walk->top;
    if (!top->path->has_text)
        top->path->has_text = text_trim(text).length > 0;
    if (!top->item || !top->path->is_whole)
        return true;
    if (!top->text && !(top->text = add_item(walk, NULL, ITEM_TAIL)))
        return false;
    if (!top->text->length)
        top->text->start = (uint32_t)walk->tape.bytes.length;
    return add_bytes(walk, top->text, text);
}

static void pop(struct walk *walk)
{
    struct item *item = walk->top->item;
    if (item)
        item->size = (uint32_t)(walk->tape.items + walk->tape.count - item);
    walk->top--;
}

static bool hand_over(struct walk *walk)
{
    walk->record = NULL;
    walk->progress++;
    walk->state =
        walk->inner_count ? inner_deliver_all(walk) : walk->deliver(walk->context, &walk->tape, walk->err);
    return walk->state == FEED_MORE;
}

bool walk_close(struct walk *walk)
{
    bool ends_record = walk->top == walk->record && !walk->defers_delivery;
    pop(walk);
    if (walk->top == walk->frames)
        name_root(walk);
    return !ends_record || hand_over(walk);
}

/* Lets fields.c tell whether some field of keyed records only repeats their name. */
static void compare_with_key(const struct walk *walk, struct path *path, struct text text)
{
    bool is_equal = is_same_text(text, buffer_text(&name_of_top(walk)->text));
    *(is_equal ? &path->equals_key : &path->differs_from_key) = true;
}

bool walk_value(struct walk *walk, enum item_kind kind, struct text text)
{
    struct path *path = walk_place(walk);
    if (!walk->records && walk->top->path == walk->paths->merged && walk->top->kind == ITEM_OBJECT)
        compare_with_key(walk, path, text);
    /* Outside a record, and in a list of inner records, the value may itself be taken for a record. */
    if (!walk->record || (path == walk->paths->merged && walk->top->kind == ITEM_LIST))
        return walk_open(walk, kind) && walk_close(walk);
    if (path == walk->paths->merged)
        return true;
    walk->progress += walk->takes_document;
    path->count++;
    if (!path->is_kept)
        return true;
    struct item *item = keep(walk, path, kind);
    return item && add_bytes(walk, item, text);
}

void walk_end(struct walk *walk)
{
    if (walk->takes_document && walk->state == FEED_MORE) {
        walk->tape.items[0].size = walk->tape.count;
        hand_over(walk);
    }
}

bool walk_deliver(struct walk *walk)
{
    while (walk->top > walk->frames + 1)
        pop(walk);
    return !walk->record || hand_over(walk);
}
