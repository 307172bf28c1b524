/* Includes rabbitmq-c, whose headers moved in 0.12, and adds small helpers for its types. */
#pragma once

#include "common/base/text.h"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/framing.h>
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_framing.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif

enum { LARGEST_FRAME = 131072 };

/* The arguments for "%.*s". */
#define BYTES_SHOWN(value) (int)(value).len, (value).len ? (const char *)(value).bytes : ""

#define REASON_HEADER "x-feedd-error"

#define TABLE_OF(entries) ((amqp_table_t){ (int)COUNT_OF(entries), (entries) })

static inline amqp_table_entry_t text_entry(const char *key, const char *value)
{
    return (amqp_table_entry_t){ amqp_cstring_bytes(key),
                                 { AMQP_FIELD_KIND_UTF8, .value.bytes = amqp_cstring_bytes(value) } };
}

static inline bool bytes_start_with(amqp_bytes_t bytes, const char *prefix)
{
    size_t length = strlen(prefix);
    return !length || (bytes.len >= length && memcmp(bytes.bytes, prefix, length) == 0);
}

/* Returns the table's text under `key`, or NULL if it has none. */
static inline const amqp_bytes_t *table_text(const amqp_table_t *table, const char *key)
{
    for (int i = 0; i < table->num_entries; i++) {
        const amqp_table_entry_t *entry = &table->entries[i];
        if (entry->key.len == strlen(key) && bytes_start_with(entry->key, key) &&
            entry->value.kind == AMQP_FIELD_KIND_UTF8)
            return &entry->value.value.bytes;
    }
    return NULL;
}

/* Returns 0 unless the frame is a method. */
static inline amqp_method_number_t method_of(const amqp_frame_t *frame)
{
    return frame->frame_type == AMQP_FRAME_METHOD ? frame->payload.method.id : 0;
}
