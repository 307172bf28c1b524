#include "consumer/messages/message.h"

#include <xxhash.h>
#include <yajl/yajl_parse.h>

enum { MOST_DEPTH = 64, LONGEST_PATH = 4096, REMEMBERED_PATHS = 4096 };

struct message_splitter {
    struct strings wanted;
    uint64_t object_number;
    /* Folding a name is slow, and the same few come again and again. */
    struct known_path {
        uint64_t hash;
        uint64_t seen_in; /* the last object that had it */
        bool is_wanted;
    } remembered[REMEMBERED_PATHS];

    /* Of the message in hand. */
    yajl_handle parser;
    struct objects *objects;
    const char *start;
    size_t depth, object_depth;
    uint32_t count;
    const char *fault;
    struct buffer path;
    size_t path_lengths[MOST_DEPTH + 1];
};

void objects_free(struct objects *objects)
{
    free(objects->items);
    *objects = (struct objects){ 0 };
}

struct message_splitter *message_splitter_new(const struct strings *wanted)
{
    struct message_splitter *splitter = allocate(1, sizeof *splitter);
    for (size_t i = 0; i < wanted->count; i++)
        strings_intern(&splitter->wanted, wanted->items[i]);
    return splitter;
}

void message_splitter_free(struct message_splitter *splitter)
{
    strings_free(&splitter->wanted);
    buffer_free(&splitter->path);
    free(splitter);
}

static struct object *current(const struct message_splitter *splitter)
{
    return &splitter->objects->items[splitter->objects->count - 1];
}

static int refuse(struct message_splitter *splitter, const char *fault)
{
    splitter->fault = fault;
    return false;
}

static int on_scalar(void *context)
{
    struct message_splitter *splitter = context;
    return splitter->object_depth || refuse(splitter, "it is neither an object nor an array of objects");
}

static int on_boolean(void *context, int value)
{
    (void)value;
    return on_scalar(context);
}

static int on_number(void *context, const char *text, size_t length)
{
    (void)text, (void)length;
    return on_scalar(context);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return on_number(context, (const char *)text, length);
}

static int descend(struct message_splitter *splitter)
{
    if (++splitter->depth > MOST_DEPTH)
        return refuse(splitter, "it is nested too deeply");
    splitter->path_lengths[splitter->depth] = splitter->path.length;
    return true;
}

static int on_object(void *context)
{
    struct message_splitter *splitter = context;
    if (!splitter->object_depth) {
        if (splitter->count == MESSAGE_MAX_OBJECTS)
            return refuse(splitter, "it has more than 500,000 objects; send them in several");
        splitter->object_depth = splitter->depth + 1;
        splitter->object_number++;
        *APPEND(splitter->objects->items, splitter->objects->count) =
            (struct object){ splitter->start + yajl_get_bytes_consumed(splitter->parser) - 1,
                             .place = ++splitter->count };
    }
    return descend(splitter);
}

static int on_array(void *context)
{
    struct message_splitter *splitter = context;
    return (!splitter->depth || on_scalar(context)) && descend(splitter);
}

static int on_end(void *context)
{
    struct message_splitter *splitter = context;
    splitter->path.length = splitter->path_lengths[splitter->depth];
    if (splitter->depth-- == splitter->object_depth) {
        current(splitter)->length =
            (uint32_t)(splitter->start + yajl_get_bytes_consumed(splitter->parser) - current(splitter)->data);
        splitter->object_depth = 0;
    }
    return true;
}

static struct known_path *recall_path(struct message_splitter *splitter)
{
    uint64_t hash = XXH3_64bits(splitter->path.data, splitter->path.length);
    struct known_path *path = &splitter->remembered[hash % REMEMBERED_PATHS];
    if (path->hash != hash) {
        CLEANUP(freep) char *folded = name_fold(buffer_string(&splitter->path));
        *path = (struct known_path){ hash, .is_wanted = strings_has(&splitter->wanted, folded) };
    }
    return path;
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct message_splitter *splitter = context;
    splitter->path.length = splitter->path_lengths[splitter->depth];
    buffer_add_byte(&splitter->path, '/');
    buffer_add(&splitter->path, key, length);
    if (splitter->path.length > LONGEST_PATH)
        return true;
    struct known_path *path = recall_path(splitter);
    bool counts = splitter->wanted.count ? path->is_wanted : splitter->depth == splitter->object_depth;
    if (counts && path->seen_in != splitter->object_number)
        current(splitter)->shape += path->hash;
    path->seen_in = splitter->object_number;
    return true;
}

static bool parse(struct message_splitter *splitter, struct text message, struct error *err)
{
    static const yajl_callbacks callbacks = { on_scalar, on_boolean, NULL,   NULL,     on_number, on_string,
                                              on_object, on_key,     on_end, on_array, on_end };
    splitter->parser = yajl_alloc(&callbacks, NULL, splitter);
    bool is_whole =
        yajl_parse(splitter->parser, (const uint8_t *)message.data, message.length) == yajl_status_ok &&
        yajl_complete_parse(splitter->parser) == yajl_status_ok;
    unsigned char *cause = is_whole ? NULL : yajl_get_error(splitter->parser, false, NULL, 0);
    if (splitter->fault)
        error_set(err, ERROR_FAILED, "the message is not JSON that holds rows: %s", splitter->fault);
    else if (cause)
        error_set(err, ERROR_FAILED, "the message is not JSON: %.*s", (int)strcspn((char *)cause, "\n"),
                  (char *)cause);
    yajl_free_error(splitter->parser, cause);
    yajl_free(splitter->parser);
    return is_whole;
}

bool message_split(struct message_splitter *splitter, struct text message, struct objects *objects,
                   struct error *err)
{
    static const char mark[] = "\uFEFF";
    if (message.length > MESSAGE_MAX_BYTES)
        return fail(err, ERROR_FAILED, "the message has more than %d MiB; send its rows in several",
                    MESSAGE_MAX_BYTES >> 20);
    if (message.length >= strlen(mark) && memcmp(message.data, mark, strlen(mark)) == 0)
        message = (struct text){ message.data + strlen(mark), message.length - strlen(mark) };
    size_t before = objects->count;
    splitter->objects = objects;
    splitter->start = message.data;
    splitter->depth = splitter->object_depth = splitter->count = splitter->path.length = 0;
    splitter->fault = NULL;
    if (!parse(splitter, message, err)) {
        objects->count = before;
        return false;
    }
    return true;
}
