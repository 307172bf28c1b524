#include "common/amqp/window.h"

/* Properties must fit one frame, and a broker may limit frames to 4096 bytes. */
enum { LONGEST_REASON = 3000 };

bool window_has_room(const struct window *window)
{
    return window->count < WINDOW_MESSAGES && window->bytes < WINDOW_BYTES;
}

void window_add(struct window *window, const struct message *message)
{
    struct unconfirmed *added = &window->messages[window->count++];
    *added = (struct unconfirmed){ .body = message->body,
                                   .id = string_copy(message->id),
                                   .content_type = string_copy(message->content_type) };
    window->bytes += message->body.length;
    if (message->body.length && message->body.length < WINDOW_BYTES) {
        added->body_copy = reallocate(NULL, message->body.length, 1);
        added->body.data = memcpy(added->body_copy, message->body.data, message->body.length);
    }
    if (message->reason) {
        added->reason = allocate(LONGEST_REASON, 1);
        text_show_in(text_of(message->reason), added->reason, LONGEST_REASON);
    }
}

struct unconfirmed *window_first(struct window *window, enum send_state state)
{
    for (size_t i = 0; i < window->count; i++)
        if (window->messages[i].state == state)
            return &window->messages[i];
    return NULL;
}

static void forget(struct window *window, struct unconfirmed *message)
{
    window->bytes -= message->body.length;
    free(message->body_copy);
    free(message->id);
    free(message->content_type);
    free(message->reason);
}

void window_settle(struct window *window, uint64_t number, bool and_earlier, bool accepted)
{
    size_t kept = 0;
    for (size_t i = 0; i < window->count; i++) {
        struct unconfirmed *message = &window->messages[i];
        if (message->state == SENT && (and_earlier ? message->number <= number : message->number == number)) {
            if (accepted) {
                forget(window, message);
                continue;
            }
            message->state = REFUSED;
        }
        window->messages[kept++] = *message;
    }
    window->count = kept;
}

void window_rewind(struct window *window)
{
    for (size_t i = 0; i < window->count; i++)
        window->messages[i].state = UNSENT;
}

void window_clear(struct window *window)
{
    while (window->count)
        forget(window, &window->messages[--window->count]);
}
