/* The messages that a publisher keeps until the broker has confirmed them, so that it can send them again. */
#pragma once

#include "common/amqp/broker.h"

/*
 * Large enough to keep sending while the broker writes to disk, and small enough to resend after an outage.
 */
enum { WINDOW_BYTES = 8 << 20, WINDOW_MESSAGES = 512 };

enum send_state { UNSENT, SENT, REFUSED };

struct unconfirmed {
    struct text body;
    char *body_copy, *id, *content_type, *reason;
    enum send_state state;
    uint64_t number; /* its sequence number on the present connection, once it is sent */
};

/* A zeroed window is empty and ready. */
struct window {
    struct unconfirmed messages[WINDOW_MESSAGES]; /* oldest first */
    size_t count, bytes;
};

bool window_has_room(const struct window *window);

/*
 * Copies the message; there must be room. A body that fills the window by itself is only borrowed, because
 * publisher_send then does not return until it is confirmed.
 */
void window_add(struct window *window, const struct message *message);

/* Returns the oldest message in that state, or NULL. */
struct unconfirmed *window_first(struct window *window, enum send_state state);

/* Applies an ack or a nack. They may come in any order. */
void window_settle(struct window *window, uint64_t number, bool and_earlier, bool accepted);

/* Makes every message unsent again. */
void window_rewind(struct window *window);
void window_clear(struct window *window);
