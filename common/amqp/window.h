/* The messages that a publisher keeps until the broker has confirmed them. */
#pragma once

#include "common/amqp/broker.h"

/* Enough to cover the broker's disk writes, and little to send twice after an outage. */
enum { WINDOW_BYTES = 8 << 20, WINDOW_MESSAGES = 512 };

enum send_state { UNSENT, SENT, REFUSED };

struct unconfirmed {
    struct text body;
    char *body_copy, *id, *content_type, *reason;
    enum send_state state;
    uint64_t number; /* on the present connection, once sent */
};

/* A zeroed one is empty and ready. */
struct window {
    struct unconfirmed messages[WINDOW_MESSAGES]; /* oldest first */
    size_t count, bytes;
};

bool window_has_room(const struct window *window);

/* A body that fills the window by itself is only borrowed: its sender has to wait for room anyway. */
void window_add(struct window *window, const struct message *message);

/* NULL if no message is in that state. */
struct unconfirmed *window_first(struct window *window, enum send_state state);

/* Applies an ack or a nack. They may come in any order. */
void window_settle(struct window *window, uint64_t number, bool and_earlier, bool accepted);

/* Makes every message unsent again. */
void window_rewind(struct window *window);
void window_clear(struct window *window);
