#include "consumer/messages/group.h"

#include "common/map/each/each.h"

#include <xxhash.h>

/* What one transaction takes, and what `each` may make of one object. */
enum { MOST_OBJECTS = 10000, MOST_BYTES = 2 << 20, MOST_GROUPS = 32 };
enum { MOST_ROWS_OF_OBJECT = 100000, MOST_BYTES_OF_OBJECT = 8 << 20 };

struct intake {
    const struct reading *reading;
    struct group *group;
    struct strings named, expected;
    struct sieve sieve;
    bool is_unmappable;
};

static void intake_free(struct intake *intake)
{
    sieve_close(&intake->sieve);
    strings_free(&intake->named);
    strings_free(&intake->expected);
}

static void group_free(struct group *group)
{
    writer_freep(&group->writer);
    resolution_free(&group->resolution);
    buffer_free(&group->records);
    free(group->members);
    free(group->refusal);
    free(group->doom);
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

static bool expects(void *context, const char *name)
{
    CLEANUP(freep) char *folded = name_fold(name);
    return *folded && strings_has(&((struct intake *)context)->expected, folded);
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct intake *intake = context;
    const struct reading *reading = intake->reading;
    struct group *group = intake->group;
    struct feed_header own = *header;
    own.is_message = true;
    sieve_close(&intake->sieve);
    forget_rows(group);
    intake->is_unmappable =
        !resolve(reading->db, reading->resource, reading->table, &own, &group->resolution, err);
    if (intake->is_unmappable)
        return false;
    mapping_read_alone(group->resolution.mapping);
    return sieve_open(&intake->sieve, reading->resource, &group->resolution, &own, err);
}

static enum feed_next take_record(void *context, const struct feed_record *read, struct error *err)
{
    struct intake *intake = context;
    struct group *group = intake->group;
    struct record record;
    if (!sieve_pass(&intake->sieve, read, &record)) {
        group->left_out++;
        return FEED_MORE;
    }
    record.ordinal = group->members[read->line - 1];
    record.line = intake->reading->objects->items[record.ordinal].place;
    record_encode(&record, group->resolution.mapping->fields.count, &group->records);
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

static bool read_members(struct group *group, const struct reading *reading, bool *is_unmappable,
                         struct error *err)
{
    CLEANUP(buffer_free) struct buffer lines = { 0 };
    for (size_t i = 0; i < group->member_count; i++)
        add_line(&lines, object_text(reading->objects, group->members[i]));
    CLEANUP(intake_free) struct intake intake = { .reading = reading, .group = group };
    resolve_expected(reading->resource, reading->table, &intake.named, &intake.expected);
    struct feed_sink sink = { &intake,       intake.expected.count ? expects : NULL,
                              &intake.named, take_header,
                              take_record,   db_waiter(reading->db) };
    bool is_read = each_read(
        reading->resource,
        &(struct feed_settings){ .content = buffer_text(&lines), .format = "jsonl", .is_message = true },
        &sink, err);
    *is_unmappable = intake.is_unmappable;
    return is_read;
}

static void halve(struct groups *groups, size_t place)
{
    struct group *second = APPEND(groups->items, groups->count), *first = &groups->items[place];
    second->shape = first->shape;
    second->member_count = first->member_count / 2;
    first->member_count -= second->member_count;
    second->members = allocate(second->member_count, sizeof *second->members);
    memcpy(second->members, first->members + first->member_count,
           second->member_count * sizeof *second->members);
}

/* An object that is past one of the reader's limits must not take its neighbours with it. */
static bool read_group(struct groups *groups, size_t place, const struct reading *reading, struct error *err)
{
    for (bool is_unmappable = false; !read_members(&groups->items[place], reading, &is_unmappable, err);
         halve(groups, place)) {
        struct group *group = &groups->items[place];
        forget_rows(group);
        if (err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED)
            return false;
        /* Objects without any wanted field all fail alike. */
        if (err->kind == ERROR_CONFIG || is_unmappable || !group->shape || group->member_count == 1) {
            *(err->kind == ERROR_CONFIG ? &group->doom : &group->refusal) = string_copy(err->message);
            break;
        }
    }
    return true;
}

static struct group *find_shape(const struct groups *groups, size_t count, uint64_t shape)
{
    for (size_t i = 0; i < count; i++)
        if (groups->items[i].shape == shape)
            return &groups->items[i];
    return NULL;
}

static bool read_by_shape(struct groups *groups, const struct reading *reading, size_t first,
                          struct error *err)
{
    const struct objects *objects = reading->objects;
    for (size_t i = first, bytes = 0; i < objects->count && i - first < MOST_OBJECTS && bytes < MOST_BYTES;
         i++) {
        struct group *group = find_shape(groups, groups->count, objects->items[i].shape);
        if (!group && groups->count == MOST_GROUPS)
            break;
        group = group ?: APPEND(groups->items, groups->count);
        group->shape = objects->items[i].shape;
        *APPEND(group->members, group->member_count) = i;
        bytes += objects->items[i].length;
        groups->object_count++;
    }
    for (size_t i = 0; i < groups->count; i++)
        if (!read_group(groups, i, reading, err))
            return false;
    return true;
}

/* The last group, of one object, joins an earlier one that came to the same mapping or failure. */
static void merge_last(struct groups *groups)
{
    struct group *last = &groups->items[groups->count - 1];
    const struct mapping *mapping = last->resolution.mapping;
    CLEANUP(freep)
    char *result = mapping ? resource_print(mapping->resource) : string_copy(last->doom ?: last->refusal);
    last->shape = XXH3_64bits(result, strlen(result));
    struct group *same = find_shape(groups, groups->count - 1, last->shape);
    if (!same)
        return;
    *APPEND(same->members, same->member_count) = last->members[0];
    if (last->records.length)
        buffer_add_text(&same->records, buffer_text(&last->records));
    same->left_out += last->left_out;
    group_free(last);
    groups->count--;
}

static bool read_singly(struct groups *groups, const struct reading *reading, size_t first, struct error *err)
{
    const struct objects *objects = reading->objects;
    for (size_t i = first, rows = 0, bytes = 0;
         i < objects->count && rows < MOST_OBJECTS && bytes < MOST_BYTES && groups->count < MOST_GROUPS;
         i++) {
        struct group *group = APPEND(groups->items, groups->count);
        *APPEND(group->members, group->member_count) = i;
        if (!read_group(groups, groups->count - 1, reading, err))
            return false;
        group = &groups->items[groups->count - 1];
        rows += (size_t)group->row_count ?: 1;
        bytes += group->records.length ?: objects->items[i].length;
        groups->object_count++;
        merge_last(groups);
    }
    return true;
}

/* With members, selections and places, an object's names do not tell which fields it has. */
static bool names_tell_fields(const struct reading *reading)
{
    CLEANUP(strings_free) struct strings named = { 0 }, folded = { 0 };
    resolve_expected(reading->resource, reading->table, &named, &folded);
    for (size_t i = 0; i < named.count; i++)
        if (strpbrk(named.items[i], "[#"))
            return false;
    return !reading->resource->each.count;
}

bool groups_read(struct groups *groups, const struct reading *reading, size_t first, struct error *err)
{
    return (names_tell_fields(reading) ? read_by_shape : read_singly)(groups, reading, first, err);
}
