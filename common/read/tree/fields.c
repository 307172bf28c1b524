#include "common/read/tree/fields.h"

#include "common/read/tree/render.h"
#include "common/read/tree/walk.h"

#include <strings.h>
#include <xxhash.h>

static void add_field(struct fields *fields, struct field field)
{
    *APPEND(fields->all, fields->count) = field;
    if (sink_expects(fields->sink, field.name))
        fields->signature = XXH3_64bits_withSeed(&field.path, sizeof field.path, fields->signature);
}

static bool is_listed(const struct fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->all[i].name, name) == 0)
            return true;
    return false;
}

/*
 * Adds a field that the settings name and the plain list lacks: a selection, a path in the head, or a path
 * in another case, such as "@ID" for "@id". It is left out if the document has no such path.
 */
static void add_configured(struct fields *fields, const struct paths *paths, const char *name)
{
    struct field field = { name, .is_selection = strchr(name, '[') != NULL };
    field.is_of_head = name[0] == '/' && fields->records->parent;
    if (!selector_parse(&field.selector, paths, field.is_of_head ? paths->all[0] : fields->records,
                        name + field.is_of_head)) {
        free(field.selector.steps);
        return;
    }
    field.path = field.selector.steps[field.selector.count - 1].path;
    add_field(fields, field);
}

/* The records' KEY_FIELD, if the import does not want it and another field repeats it; or NULL. */
static const struct path *find_redundant_key(const struct fields *fields, const struct paths *paths)
{
    const struct path *key = paths_find_exact(paths, fields->records, text_of(KEY_FIELD));
    if (!key || !fields->sink->expects || sink_expects(fields->sink, KEY_FIELD))
        return NULL;
    for (size_t i = 0; i < paths->count; i++)
        if (paths->all[i] != key && paths->all[i]->equals_key && !paths->all[i]->differs_from_key)
            return key;
    return NULL;
}

void fields_list(struct fields *fields, const struct paths *paths, const struct strings *absent)
{
    struct path *records = fields->records;
    fields->signature = (uintptr_t)records;
    if (!records || !records->has_values)
        return;
    const struct path *redundant = find_redundant_key(fields, paths);
    for (size_t i = records->index + 1; i < paths->count; i++)
        if (paths->all[i] != redundant && paths->all[i]->is_nameable &&
            path_is_within(paths->all[i], records))
            add_field(fields, (struct field){ path_from(paths->all[i], records), .path = paths->all[i] });
    if (records->has_text)
        add_field(fields, (struct field){ "#text", .path = records });
    const struct strings *configured = fields->sink->paths;
    for (size_t i = 0; configured && i < configured->count; i++)
        if (!is_listed(fields, configured->items[i]) && !strings_has(absent, configured->items[i]))
            add_configured(fields, paths, configured->items[i]);
}

static void want_nothing(struct paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        paths->all[i]->is_kept = paths->all[i]->is_whole = false;
}

static bool is_wanted_of_head(const struct fields *fields, size_t place)
{
    return fields->all[place].is_of_head && fields->shapes[place] != FEED_UNUSED;
}

bool fields_want_head(struct fields *fields, struct paths *paths)
{
    want_nothing(paths);
    for (size_t i = 0; i < fields->count; i++)
        if (is_wanted_of_head(fields, i))
            selector_want(&fields->all[i].selector);
    paths_spread(paths);
    return paths->all[0]->is_kept;
}

static void find_case_variants(struct fields *fields)
{
    for (size_t i = 0; i < fields->used_count; i++) {
        const struct path *used = fields->all[fields->used[i]].path;
        for (size_t j = 0; j < fields->count; j++) {
            struct path *other = fields->all[j].path;
            if (other->is_whole || fields->all[j].is_of_head || strcasecmp(other->full, used->full) != 0)
                continue;
            *APPEND(fields->case_variants, fields->case_variant_count) = (struct case_variant){ used, other };
            for (; other; other = other->parent)
                other->is_kept = true;
        }
    }
}

bool fields_offer(struct fields *fields, const char *format, struct error *err)
{
    CLEANUP(freep) const char **names = allocate(fields->count, sizeof *names);
    for (size_t i = 0; i < fields->count; i++)
        names[i] = fields->all[i].name;
    fields->shapes = allocate(fields->count, sizeof *fields->shapes);
    fields->values = allocate(fields->count, sizeof *fields->values);
    fields->is_number = allocate(fields->count, sizeof *fields->is_number);
    const struct path *records = fields->records;
    struct feed_header header = { names,
                                  fields->count,
                                  fields->shapes,
                                  .point_is_usual = true,
                                  .format = format,
                                  .records = records && records->parent ? records->full : NULL,
                                  .has_no_records = !records || !records->has_values };
    return fields->sink->header(fields->sink->context, &header, err);
}

void fields_want_records(struct fields *fields, struct paths *paths)
{
    want_nothing(paths);
    for (struct path *path = fields->records; path; path = path->parent)
        path->is_kept = true;
    for (size_t i = 0; i < fields->count; i++) {
        struct field *field = &fields->all[i];
        if (fields->shapes[i] == FEED_UNUSED || field->is_of_head)
            continue;
        *APPEND(fields->used, fields->used_count) = i;
        if (!field->selector.count)
            selector_lead_to(&field->selector, fields->records, field->path);
        path_want(field->path);
        selector_want(&field->selector);
    }
    paths_spread(paths);
    /* A subtree that is imported shows all of the records within it. */
    for (size_t i = 0; i < paths->count; i++)
        if (paths->all[i]->holds_merged && paths->all[i]->is_whole)
            path_want(paths->merged);
    paths_spread(paths);
    find_case_variants(fields);
}

static void render_field(struct fields *fields, struct tape *tape, size_t place)
{
    struct field *field = &fields->all[place];
    size_t start = fields->rendered.length;
    selector_match(&field->selector, tape, &fields->matches);
    field->was_found |= fields->matches.count > 0;
    if (field->path == fields->records)
        render_record_text(tape, fields->shapes[place], &fields->rendered);
    else if (fields->matches.count)
        fields->is_number[place] =
            fields_render(tape, &fields->matches, fields->shapes[place], field->name, &fields->rendered);
    if (fields->rendered.length > FEED_MAX_RECORD_BYTES) {
        problem_note(tape->problem, "with \"%s\" the values are larger than %d MB; map less of the record",
                     field->name, FEED_MAX_RECORD_BYTES >> 20);
        fields->rendered.length = start;
    }
    field->rendered_at = start;
    fields->values[place].length = fields->rendered.length - start;
}

enum feed_next fields_take_head(void *context, struct tape *tape, struct error *err)
{
    struct fields *fields = context;
    /* In JSON, the document's one value has the document's path. */
    struct tape view = *tape;
    view.items += tape->count > 1 && tape->items[1].path == tape->items[0].path;
    for (size_t i = 0; i < fields->count; i++)
        if (is_wanted_of_head(fields, i))
            render_field(fields, &view, i);
    if (*view.problem) {
        error_set(err, ERROR_FAILED, "outside the records, %s", view.problem);
        return FEED_FAILED;
    }
    fields->head_values = fields->rendered;
    fields->rendered = (struct buffer){ 0 };
    for (size_t i = 0; i < fields->count; i++)
        if (fields->values[i].length)
            fields->values[i].data = fields->head_values.data + fields->all[i].rendered_at;
    return FEED_MORE;
}

/* The fast path, for a field that is absent or has one plain value. False if it needs render_field. */
static inline bool take_directly(struct fields *fields, const struct tape *tape, size_t place)
{
    const struct field *field = &fields->all[place];
    const struct path *path = field->path;
    fields->values[place] = (struct text){ 0 };
    fields->is_number[place] = false;
    if (path->record != tape->record)
        return path != fields->records;
    const struct item *item = &tape->items[path->item];
    if (!path->is_alone || field->is_selection || fields->shapes[place] != FEED_SINGLE || item->size > 1 ||
        item->kind == ITEM_OBJECT || item->kind == ITEM_LIST)
        return false;
    fields->values[place] = item_text(tape, item);
    fields->is_number[place] = item->kind == ITEM_NUMBER;
    return true;
}

/*
 * Rejects a record that has "Price" where others have "price": neither its value nor NULL is safe to import.
 */
static void check_case_variants(const struct fields *fields, struct tape *tape)
{
    for (size_t i = 0; i < fields->case_variant_count; i++) {
        const struct case_variant *variant = &fields->case_variants[i];
        if (variant->other->record == tape->record && variant->used->record != tape->record)
            problem_note(
                tape->problem, "the record has \"%s\" but no \"%s\"; spell it one way, or import both",
                path_from(variant->other, fields->records), path_from(variant->used, fields->records));
    }
}

enum feed_next fields_deliver(void *context, struct tape *tape, struct error *err)
{
    struct fields *fields = context;
    check_case_variants(fields, tape);
    fields->rendered.length = 0;
    for (size_t i = 0; i < fields->used_count; i++)
        if (!take_directly(fields, tape, fields->used[i]))
            render_field(fields, tape, fields->used[i]);
    /* The buffer has stopped moving, so the rendered values can now point into it. */
    for (size_t i = 0; fields->rendered.length && i < fields->used_count; i++) {
        struct text *value = &fields->values[fields->used[i]];
        if (!value->data && value->length)
            value->data = fields->rendered.data + fields->all[fields->used[i]].rendered_at;
    }
    struct feed_record record = { tape->line, fields->values, *tape->problem ? tape->problem : NULL,
                                  fields->is_number };
    return fields->sink->record(fields->sink->context, &record, err);
}

bool fields_note_absent(const struct fields *fields, struct strings *absent)
{
    size_t before = absent->count;
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->all[i];
        if (fields->shapes[i] != FEED_UNUSED && field->is_selection && !field->was_found)
            strings_add(absent, field->name);
    }
    return absent->count > before;
}

void fields_free(struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        free(fields->all[i].selector.steps);
    free(fields->all);
    free(fields->shapes);
    free(fields->used);
    free(fields->case_variants);
    free(fields->values);
    free(fields->is_number);
    free(fields->matches.items);
    buffer_free(&fields->rendered);
    buffer_free(&fields->head_values);
}
