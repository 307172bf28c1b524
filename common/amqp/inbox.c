#include "common/amqp/inbox.h"

#include <sys/param.h>

enum { START_BYTES = 16, MEMORY_LIMIT = 4 << 20, SPOOL_SWITCH_SIZE = 32 << 20 };

struct inbox_entry {
    struct delivery delivery;
    size_t size, missing;
    struct inbox_spool *spool; /* NULL: the body is in memory */
    uint64_t offset;
};

/*
 * Empties the buffer and makes room for `size` bytes. Growing it would copy the old content and double its
 * size.
 */
static void empty_with_room(struct buffer *buffer, size_t size)
{
    if (buffer->capacity <= size + 1)
        buffer_free(buffer);
    buffer->length = 0;
    buffer_room(buffer, size + 1);
}

static struct inbox_spool *spool_to_fill(struct inbox *inbox)
{
    if (inbox->spools[inbox->filling].file.size >= SPOOL_SWITCH_SIZE &&
        !inbox->spools[!inbox->filling].entries)
        inbox->filling = !inbox->filling;
    return &inbox->spools[inbox->filling];
}

void inbox_begin(struct inbox *inbox, const struct delivery *envelope, size_t size, struct buffer *room)
{
    struct inbox_entry *entry = APPEND(inbox->entries, inbox->count);
    *entry = (struct inbox_entry){ .delivery = *envelope, .size = size, .missing = size };
    if (room) {
        entry->delivery.body = *room;
        *room = (struct buffer){ 0 };
    }
    if (room || inbox->memory_used + size <= MEMORY_LIMIT) {
        empty_with_room(&entry->delivery.body, size);
        inbox->memory_used += size;
    } else {
        entry->spool = spool_to_fill(inbox);
        entry->spool->entries++;
        entry->offset = entry->spool->file.size;
    }
}

/* The broker still has the message, so a full disk is an outage. */
static bool spool_failed(struct error *err)
{
    err->kind = ERROR_TRANSIENT;
    return false;
}

bool inbox_add(struct inbox *inbox, struct text fragment, struct error *err)
{
    struct inbox_entry *entry = inbox->count ? &inbox->entries[inbox->count - 1] : NULL;
    if (!entry || fragment.length > entry->missing)
        return fail(err, ERROR_TRANSIENT, "the broker sent more of a message than it had announced");
    entry->missing -= fragment.length;
    if (entry->spool)
        return spool_append(&entry->spool->file, fragment, err) || spool_failed(err);
    buffer_add_text(&entry->delivery.body, fragment);
    return true;
}

bool inbox_has_complete(const struct inbox *inbox)
{
    return inbox->count && !inbox->entries[0].missing;
}

uint64_t inbox_first_tag(const struct inbox *inbox)
{
    return inbox->count ? inbox->entries[0].delivery.tag : UINT64_MAX;
}

size_t inbox_count(const struct inbox *inbox, size_t queue)
{
    size_t count = 0;
    for (size_t i = 0; i < inbox->count; i++)
        count += inbox->entries[i].delivery.queue == queue;
    return count;
}

static struct inbox_entry remove_entry(struct inbox *inbox, struct inbox_entry *entry)
{
    struct inbox_entry removed = *entry;
    inbox->count--;
    memmove(entry, entry + 1, (size_t)(inbox->entries + inbox->count - entry) * sizeof *entry);
    return removed;
}

static struct inbox_entry remove_next_in_turn(struct inbox *inbox)
{
    struct inbox_entry *chosen = inbox->entries, *end = inbox->entries + inbox->count;
    /* The subtraction wraps, which puts the queues that have had their turn last. */
    for (struct inbox_entry *entry = chosen; entry < end && !entry->missing; entry++)
        if (entry->delivery.queue - inbox->next_queue < chosen->delivery.queue - inbox->next_queue)
            chosen = entry;
    inbox->next_queue = chosen->delivery.queue + 1;
    return remove_entry(inbox, chosen);
}

static void release_room(struct inbox *inbox, const struct inbox_entry *entry)
{
    if (!entry->spool)
        inbox->memory_used -= entry->size;
    else if (--entry->spool->entries == 0)
        spool_free(&entry->spool->file);
}

static bool read_body(const struct inbox_entry *entry, size_t size, struct buffer *body, struct error *err)
{
    empty_with_room(body, size);
    if (entry->spool)
        return spool_read(&entry->spool->file, entry->offset, size, body, err) || spool_failed(err);
    buffer_add(body, entry->delivery.body.data, size);
    return true;
}

bool inbox_take(struct inbox *inbox, struct delivery *delivery, struct error *err)
{
    struct inbox_entry entry = remove_next_in_turn(inbox);
    struct buffer old_body = delivery->body;
    *delivery = entry.delivery;
    if (entry.spool)
        delivery->body = old_body;
    else
        buffer_free(&old_body);
    bool read = !entry.spool || read_body(&entry, entry.size, &delivery->body, err);
    release_room(inbox, &entry);
    return read;
}

bool inbox_peek(struct inbox *inbox, bool (*wanted)(struct text start), struct delivery *copy)
{
    struct error ignored;
    for (size_t i = 0; i < inbox->count && !inbox->entries[i].missing; i++) {
        const struct inbox_entry *entry = &inbox->entries[i];
        if (!read_body(entry, MIN(entry->size, START_BYTES), &copy->body, &ignored) ||
            !wanted(buffer_text(&copy->body)))
            continue;
        struct buffer body = copy->body;
        *copy = entry->delivery;
        copy->body = body;
        return read_body(entry, entry->size, &copy->body, &ignored);
    }
    return false;
}

void inbox_drop(struct inbox *inbox, uint64_t tag)
{
    for (size_t i = 0; i < inbox->count; i++)
        if (inbox->entries[i].delivery.tag == tag) {
            struct inbox_entry entry = remove_entry(inbox, &inbox->entries[i]);
            release_room(inbox, &entry);
            buffer_free(&entry.delivery.body);
            return;
        }
}

void inbox_clear(struct inbox *inbox)
{
    for (size_t i = 0; i < inbox->count; i++)
        buffer_free(&inbox->entries[i].delivery.body);
    free(inbox->entries);
    for (size_t i = 0; i < COUNT_OF(inbox->spools); i++)
        spool_free(&inbox->spools[i].file);
    *inbox = (struct inbox){ .next_queue = inbox->next_queue };
}
