/*
 * Stores the deliveries that a subscription has read but not yet handed out: a few megabytes in memory, the
 * rest on disk. A failure of the disk is an ERROR_TRANSIENT, since the broker still has the messages.
 */
#pragma once

#include "common/amqp/broker.h"
#include "common/base/spool.h"

struct inbox_entry;

/* New bodies go to one of two spools while the other empties, since a spool can only be freed as a whole. */
struct inbox_spool {
    struct spool file;
    size_t entries;
};

/* A zeroed inbox is empty and ready. */
struct inbox {
    struct inbox_entry *entries; /* oldest first; the last may be incomplete */
    size_t count, memory_used;
    size_t next_queue; /* whose turn it is */
    struct inbox_spool spools[2];
    bool filling; /* the index of the spool that takes new bodies */
};

/* Starts a delivery of `size` bytes. Given `room`, it takes over and uses that buffer, whatever the size. */
void inbox_begin(struct inbox *inbox, const struct delivery *envelope, size_t size, struct buffer *room);

/* Appends to the body of the delivery that was begun last. */
MUST_CHECK bool inbox_add(struct inbox *inbox, struct text fragment, struct error *err);

bool inbox_has_complete(const struct inbox *inbox);
uint64_t inbox_first_tag(const struct inbox *inbox); /* UINT64_MAX if it is empty */
size_t inbox_count(const struct inbox *inbox, size_t queue);

/* Hands out the oldest complete delivery of the next queue that has one. There must be one. */
MUST_CHECK bool inbox_take(struct inbox *inbox, struct delivery *delivery, struct error *err);

/*
 * Copies the oldest complete delivery whose first bytes `wanted` accepts. Returns false if none can be read.
 */
bool inbox_peek(struct inbox *inbox, bool (*wanted)(struct text start), struct delivery *copy);

/* Forgets the delivery with this tag, if it is there. */
void inbox_drop(struct inbox *inbox, uint64_t tag);
void inbox_clear(struct inbox *inbox);
