#include "consumer/messages/group.h"

#include "common/base/bisect.h"
#include "common/map/conventions.h"

#include <xxhash.h>

/* What one transaction takes, and what `each` may make of one object. */
enum { MOST_OBJECTS = 10000, MOST_BYTES = 2 << 20, MOST_GROUPS = 32 };
enum { MOST_ROWS_OF_OBJECT = 100000, MOST_BYTES_OF_OBJECT = 8 << 20 };

struct group_intake {
    const struct message_source *source;
    struct group *group;
    bool is_unmappable; /* its fields do not fit the table */
};

static void group_free(struct group *group)
{
    writer_freep(&group->loop.writer);
    write_loop_free(&group->loop);
    resolution_free(&group->resolution);
    buffer_free(&group->records);
    free(group->members);
    free(group->refusal);
    free(group->dead_reason);
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        group_free(&groups->items[i]);
    free(groups->items);
    *groups = (struct groups){ 0 };
}

static void forget_rows(struct group *group)
{
    resolution_free(&group->resolution);
    buffer_free(&group->records);
    group->row_count = group->left_out = 0;
}

static bool start(void *context, const struct feed_header *header, struct error *err)
{
    struct group_intake *intake = context;
    const struct message_source *source = intake->source;
    struct group *group = intake->group;
    forget_rows(group);
    intake->is_unmappable =
        !resolve(source->db, source->resource, source->table, header, &group->resolution, err);
    if (intake->is_unmappable)
        return false;
    /* There is no feed to show the conventions, so JSON's own decimal point counts, and the rest stays open.
     */
    EACH_INPUT (input, group->resolution.converter)
        conventions_borrow(input, ".");
    return true;
}

static enum feed_next take_record(void *context, struct record *record, bool is_kept, struct error *err)
{
    struct group_intake *intake = context;
    struct group *group = intake->group;
    if (!is_kept) {
        group->left_out++;
        return FEED_MORE;
    }
    record->ordinal = group->members[record->line - 1];
    record->line = intake->source->objects->items[record->ordinal].place;
    record_encode(record, group->resolution.mapping->fields.count, &group->records);
    if (++group->row_count <= MOST_ROWS_OF_OBJECT && group->records.length <= MOST_BYTES_OF_OBJECT)
        return FEED_MORE;
    error_set(err, ERROR_FAILED, "the object makes more than %d rows or %d MiB; send it in parts",
              MOST_ROWS_OF_OBJECT, MOST_BYTES_OF_OBJECT >> 20);
    return FEED_FAILED;
}

static void add_line(struct buffer *lines, struct text object)
{
    buffer_add_text(lines, object);
    /* Valid JSON has line breaks only as spacing. */
    char *end = lines->data + lines->length;
    for (const char *mark = "\n\r"; *mark; mark++)
        for (char *at = end - object.length; (at = memchr(at, *mark, (size_t)(end - at)));)
            *at = ' ';
    buffer_add_byte(lines, '\n');
}

static bool read_members(struct group_intake *intake, struct error *err)
{
    const struct message_source *source = intake->source;
    struct group *group = intake->group;
    CLEANUP(buffer_free) struct buffer lines = { 0 };
    for (size_t i = 0; i < group->member_count; i++)
        add_line(&lines, object_text(source->objects, group->members[i]));
    struct feed_settings feed = { .content = buffer_text(&lines), .format = "jsonl", .is_message = true };
    return intake_read(&(struct intake){ source->resource, source->table, &feed, db_waiter(source->db),
                                         &group->resolution, intake, start, .take = take_record },
                       err);
}

/* Objects of one shape, on their way into one group or, if some cannot be read, into several. */
struct grouping {
    struct groups *groups;
    const struct message_source *source;
    uint64_t shape;
    const size_t *members;
};

/* Adds a group for some of the objects, with their rows or with the reason why all of them fail. */
static bool read_part(void *context, size_t first, size_t count, struct error *err)
{
    const struct grouping *grouping = context;
    struct groups *groups = grouping->groups;
    struct group *group = APPEND(groups->items, groups->count);
    *group = (struct group){ .shape = grouping->shape,
                             .members = allocate(count, sizeof(size_t)),
                             .member_count = count };
    memcpy(group->members, grouping->members + first, count * sizeof(size_t));
    struct group_intake intake = { grouping->source, .group = group };
    if (read_members(&intake, err))
        return true;
    forget_rows(group);
    if (err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED)
        return false;
    /* Objects without any wanted field, whose shape is 0, all fail alike. */
    if (err->kind == ERROR_CONFIG || intake.is_unmappable || !group->shape || count == 1) {
        *(err->kind == ERROR_CONFIG ? &group->dead_reason : &group->refusal) = string_copy(err->message);
        return true;
    }
    /* An object that is past one of the reader's limits must not take its neighbours with it. */
    group_free(&groups->items[--groups->count]);
    err->kind = ERROR_ROW;
    return false;
}

static struct group *find_shape(const struct groups *groups, size_t count, uint64_t shape)
{
    for (size_t i = 0; i < count; i++)
        if (groups->items[i].shape == shape)
            return &groups->items[i];
    return NULL;
}

static bool read_by_shape(struct groups *groups, const struct message_source *source, size_t first,
                          struct error *err)
{
    const struct objects *objects = source->objects;
    CLEANUP(groups_free) struct groups shapes = { 0 };
    for (size_t i = first, bytes = 0; i < objects->count && i - first < MOST_OBJECTS && bytes < MOST_BYTES;
         i++) {
        struct group *group = find_shape(&shapes, shapes.count, objects->items[i].shape);
        if (!group && shapes.count == MOST_GROUPS)
            break;
        group = group ?: APPEND(shapes.items, shapes.count);
        group->shape = objects->items[i].shape;
        *APPEND(group->members, group->member_count) = i;
        bytes += objects->items[i].length;
        groups->object_count++;
    }
    for (size_t i = 0; i < shapes.count; i++) {
        const struct group *alike = &shapes.items[i];
        struct grouping grouping = { groups, source, alike->shape, alike->members };
        if (!bisect((struct bisection){ &grouping, read_part, NULL }, alike->member_count,
                    alike->member_count, err))
            return false;
    }
    return true;
}

/*
 * Merges the last group, which has one object, into an earlier one with the same mapping or the same failure.
 */
static void merge_last(struct groups *groups)
{
    struct group *last = &groups->items[groups->count - 1];
    const struct mapping *mapping = last->resolution.mapping;
    CLEANUP(freep)
    char *result =
        mapping ? resource_print(mapping->resource) : string_copy(last->dead_reason ?: last->refusal);
    last->shape = XXH3_64bits(result, strlen(result));
    struct group *same = find_shape(groups, groups->count - 1, last->shape);
    if (!same)
        return;
    *APPEND(same->members, same->member_count) = last->members[0];
    buffer_add_text(&same->records, buffer_text(&last->records));
    same->left_out += last->left_out;
    group_free(last);
    groups->count--;
}

static bool read_singly(struct groups *groups, const struct message_source *source, size_t first,
                        struct error *err)
{
    const struct objects *objects = source->objects;
    for (size_t i = first, rows = 0, bytes = 0;
         i < objects->count && rows < MOST_OBJECTS && bytes < MOST_BYTES && groups->count < MOST_GROUPS;
         i++) {
        if (!read_part(&(struct grouping){ groups, source, .members = &i }, 0, 1, err))
            return false;
        const struct group *group = &groups->items[groups->count - 1];
        rows += (size_t)group->row_count ?: 1;
        bytes += group->records.length ?: objects->items[i].length;
        groups->object_count++;
        merge_last(groups);
    }
    return true;
}

/*
 * Whether objects with the same names surely have the same mapping. Not with `each`, or with paths that
 * select by condition or place.
 */
static bool names_tell_fields(const struct message_source *source)
{
    CLEANUP(strings_free) struct strings named = { 0 }, folded = { 0 };
    resolve_expected(source->resource, source->table, &named, &folded);
    for (size_t i = 0; i < named.count; i++)
        if (strpbrk(named.items[i], "[#"))
            return false;
    return !source->resource->each.count;
}

bool groups_read(struct groups *groups, const struct message_source *source, size_t first, struct error *err)
{
    return (names_tell_fields(source) ? read_by_shape : read_singly)(groups, source, first, err);
}
