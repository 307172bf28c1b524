#include "common/amqp/refusal.h"

#include "common/amqp/tls.h"

#include <errno.h>
#include <openssl/err.h>

/*
 * One reply code covers several causes, which only the broker's wording tells apart. The first match decides.
 */
static const struct known_refusal {
    int code;
    enum error_kind kind;
    const char *wording, *user, *remedy;
} refusals[] = {
    { AMQP_ACCESS_REFUSED, ERROR_CONFIG, "Login was refused", "guest",
      "guest can log in only over loopback, so from another host or container put a user of your own in the "
      "broker URL" },
    { AMQP_ACCESS_REFUSED, ERROR_CONFIG, "Login was refused", NULL,
      "check the user and password in the broker URL" },
    { AMQP_ACCESS_REFUSED, ERROR_CONFIG, "exclusive use", NULL, "stop the program that holds the queue" },
    { AMQP_ACCESS_REFUSED, ERROR_CONFIG, "", NULL,
      "the user must be allowed to configure and read feedd's queues, and to write to amq.default" },
    { AMQP_NOT_ALLOWED, ERROR_TRANSIENT, "limit", NULL, NULL },
    { AMQP_NOT_ALLOWED, ERROR_CONFIG, "", NULL,
      "check the virtual host in the broker URL, and the user's permissions on it" },
    { AMQP_PRECONDITION_FAILED, ERROR_FAILED, "message size", NULL,
      "raise the broker's max_message_size or lower chunk_size" },
    { AMQP_PRECONDITION_FAILED, ERROR_TRANSIENT, "timed out", NULL,
      "look for a long lock in the database, or raise the broker's consumer_timeout" },
    /* Another process has just created the queue in its own way; the next attempt uses it as it is. */
    { AMQP_PRECONDITION_FAILED, ERROR_TRANSIENT, "inequivalent arg", NULL, NULL },
    { AMQP_PRECONDITION_FAILED, ERROR_CONFIG, "queue limit", NULL, "raise the virtual host's max-queues" },
    { AMQP_PRECONDITION_FAILED, ERROR_CONFIG, "invalid arg", NULL,
      "create the queue by hand or choose another queue_type" },
    { AMQP_RESOURCE_LOCKED, ERROR_CONFIG, "", NULL,
      "choose a queue that is not exclusive to another program" },
    { AMQP_INTERNAL_ERROR, ERROR_TRANSIENT, "", NULL,
      "if this lasts, see the broker's log, and delete any queue that a crash has damaged" },
    { AMQP_NOT_IMPLEMENTED, ERROR_CONFIG, "", NULL, "use a quorum or classic queue" },
};

static const struct known_refusal *find_refusal(int code, const char *text, const char *user)
{
    static const struct known_refusal outage = { .kind = ERROR_TRANSIENT };
    for (const struct known_refusal *known = refusals; known < refusals + COUNT_OF(refusals); known++)
        if (known->code == code && strstr(text, known->wording) &&
            (!known->user || strcmp(known->user, user) == 0))
            return known;
    return &outage;
}

void refusal_explain(const struct address *address, int code, amqp_bytes_t text, struct error *err)
{
    CLEANUP(freep) char *words = string_format("%.*s", BYTES_SHOWN(text));
    const struct known_refusal *refusal = find_refusal(code, words, address->user);
    error_set(err, refusal->kind, "the broker at %s said \"%s\"%s%s", address->name, words,
              refusal->remedy ? "; " : "", refusal->remedy ?: "");
}

static const char *cause_of(int status)
{
    bool is_tls = status == AMQP_STATUS_SSL_ERROR || status == AMQP_STATUS_SSL_CONNECTION_FAILED;
    if (is_tls && ERR_peek_error())
        return tls_reason();
    if (!is_tls && status != AMQP_STATUS_SOCKET_ERROR && status != AMQP_STATUS_CONNECTION_CLOSED)
        return amqp_error_string2(status);
    return status != AMQP_STATUS_CONNECTION_CLOSED && errno ? strerror(errno) : "closed by the other end";
}

bool refusal_explain_loss(const struct address *address, int status, struct error *err)
{
    return fail(err, ERROR_TRANSIENT, "lost the connection to the broker at %s: %s", address->name,
                cause_of(status));
}

bool refusal_explain_send(const struct address *address, int status, struct error *err)
{
    if (status == AMQP_STATUS_BAD_AMQP_DATA || status == AMQP_STATUS_TABLE_TOO_BIG)
        return fail(err, ERROR_CONFIG,
                    "cannot encode a request for the broker; shorten any name of more than 255 bytes");
    return refusal_explain_loss(address, status, err);
}
