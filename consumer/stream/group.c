#include "consumer/stream/group.h"

#include "common/each/each.h"
#include "common/writer/history.h"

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
    resolution_free(&group->resolution);
    group->records.length = 0;
    group->left_out = 0;
    intake->is_unmappable =
        !resolve(reading->db, reading->resource, reading->table, &own, &group->resolution, err);
    if (intake->is_unmappable)
        return false;
    mapping_read_alone(group->resolution.mapping);
    return history_prepare(reading->db, group->resolution.mapping, true, err) &&
           sieve_open(&intake->sieve, reading->resource, &group->resolution, &own, err);
}

static enum feed_next take_record(void *context, const struct feed_record *read, struct error *err)
{
    (void)err;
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
    return FEED_MORE;
}

static void add_line(struct buffer *lines, struct text object)
{
    buffer_add_text(lines, object);
    /* Valid JSON has line breaks only as spacing. */
    for (char *at = lines->data + lines->length - object.length; at < lines->data + lines->length; at++)
        *at = (char)(*at == '\n' || *at == '\r' ? ' ' : *at);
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
    bool is_read =
        each_read(reading->resource,
                  &(struct feed_settings){ .content = buffer_text(&lines), .format = "jsonl" }, &sink, err);
    *is_unmappable = intake.is_unmappable;
    return is_read;
}

static void halve(struct groups *groups, size_t place)
{
    struct group *second = APPEND(groups->items, groups->count), *first = &groups->items[place];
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
        resolution_free(&group->resolution);
        group->records.length = 0;
        group->left_out = 0;
        if (err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED)
            return false;
        if (err->kind == ERROR_CONFIG || is_unmappable || group->member_count == 1) {
            *(err->kind == ERROR_CONFIG ? &group->doom : &group->refusal) = string_copy(err->message);
            break;
        }
    }
    return true;
}

static int by_shape(const void *one, const void *other, void *objects)
{
    size_t a = *(const size_t *)one, b = *(const size_t *)other;
    const struct object *items = ((const struct objects *)objects)->items;
    return items[a].shape != items[b].shape ? (items[a].shape > items[b].shape ? 1 : -1) : (a > b) - (a < b);
}

bool groups_read(struct groups *groups, const struct reading *reading, struct error *err)
{
    const struct objects *objects = reading->objects;
    CLEANUP(freep) size_t *sorted = allocate(objects->count, sizeof *sorted);
    for (size_t i = 0; i < objects->count; i++)
        sorted[i] = i;
    qsort_r(sorted, objects->count, sizeof *sorted, by_shape, (void *)objects);
    for (size_t i = 0; i < objects->count; i++) {
        if (!i || objects->items[sorted[i]].shape != objects->items[sorted[i - 1]].shape)
            (void)APPEND(groups->items, groups->count);
        struct group *group = &groups->items[groups->count - 1];
        *APPEND(group->members, group->member_count) = sorted[i];
    }
    for (size_t i = 0; i < groups->count; i++)
        if (!read_group(groups, i, reading, err))
            return false;
    return true;
}
