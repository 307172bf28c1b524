#include "producer/service/events.h"

#include "common/report/report.h"
#include "producer/service/pool.h"

#include <stdatomic.h>
#include <sys/param.h>

/* A large batch takes long to look at, and is looked at so much less often. */
enum { REST_FACTOR = 5, FIRST_LOOK_MS = 8, LOOK_EVERY_MS = 250, KEEP_ALIVE_MS = 10000 };

/* The latest word on a run or batch. */
struct watch {
    reporter *report;
    int64_t number, looked_ms, took_ms;
    atomic_size_t streams;
    pthread_mutex_t mutex;
    char *json;
    bool is_over;
};

struct watches {
    pthread_mutex_t mutex;
    struct watch all[MOST_STREAMS];
    size_t streams;
};

struct stream {
    struct service *service;
    struct watch *watch;
    int socket;
    char *last;
    struct buffer unsent;
    size_t sent;
    int64_t pause_ms;
    bool is_over;
};

struct watches *watches_new(void)
{
    struct watches *watches = allocate(1, sizeof *watches);
    pthread_mutex_init(&watches->mutex, NULL);
    for (size_t i = 0; i < MOST_STREAMS; i++)
        pthread_mutex_init(&watches->all[i].mutex, NULL);
    return watches;
}

void watches_free(struct watches *watches)
{
    free(watches);
}

/* NULL if there are too many streams. */
static struct watch *join(struct watches *watches, reporter *report, int64_t number)
{
    struct watch *chosen = NULL;
    pthread_mutex_lock(&watches->mutex);
    for (struct watch *watch = watches->all;
         watch < watches->all + MOST_STREAMS && watches->streams < MOST_STREAMS; watch++)
        if (watch->streams ? watch->report == report && watch->number == number : !chosen)
            chosen = watch;
    if (chosen && !chosen->streams) {
        chosen->report = report;
        chosen->number = number;
    }
    if (chosen) {
        chosen->streams++;
        watches->streams++;
    }
    pthread_mutex_unlock(&watches->mutex);
    return chosen;
}

static void stream_free(void *context)
{
    struct stream *stream = context;
    struct watches *watches = stream->service->watches;
    pthread_mutex_lock(&watches->mutex);
    watches->streams--;
    if (!--stream->watch->streams)
        free(TAKE(stream->watch->json));
    pthread_mutex_unlock(&watches->mutex);
    free(stream->last);
    buffer_free(&stream->unsent);
    free(stream);
}

/* Queues an event if there is news. What is known may be one pause old, but for an end, which an approval may
 * have undone. */
static bool look(struct stream *stream, struct error *err)
{
    struct watch *watch = stream->watch;
    pthread_mutex_lock(&watch->mutex);
    if (!watch->json || (watch->is_over && !stream->last) ||
        clock_ms() - watch->looked_ms >= MAX(stream->pause_ms, REST_FACTOR * watch->took_ms)) {
        int64_t start_ms = clock_ms();
        LOAN loan = pool_borrow(stream->service->pool, err);
        free(watch->json);
        watch->json = loan.db ? watch->report(loan.db, watch->number, &watch->is_over, err) : NULL;
        watch->looked_ms = clock_ms();
        watch->took_ms = MIN(watch->looked_ms - start_ms, LOOK_EVERY_MS);
    }
    bool is_known = watch->json != NULL;
    if (is_known && strcmp(stream->last ?: "", watch->json) != 0) {
        free(stream->last);
        stream->last = string_copy(watch->json);
        stream->is_over = watch->is_over;
        buffer_printf(&stream->unsent, "data: %s\n\n", watch->json);
    }
    pthread_mutex_unlock(&watch->mutex);
    return is_known;
}

/* False once the caller has gone, the service is ending, or the run has been pruned. */
static bool await_news(struct stream *stream)
{
    struct error err;
    for (int64_t since_ms = clock_ms(); !stream->unsent.length;) {
        if (stream->is_over || stop_requested() ||
            wait_for_fd(stream->socket, POLLRDHUP, stream->pause_ms, (struct waiter){ 0 }, &err) !=
                WAIT_TIMEOUT)
            return false;
        if (!look(stream, &err) && err.kind != ERROR_TRANSIENT)
            return false;
        /* A short run is seen to end at once. */
        stream->pause_ms = MIN(stream->pause_ms + stream->pause_ms / 4, LOOK_EVERY_MS);
        if (clock_ms() - since_ms > KEEP_ALIVE_MS)
            buffer_printf(&stream->unsent, ":\n\n");
    }
    return true;
}

static ssize_t read_events(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct stream *stream = context;
    if (stream->sent == stream->unsent.length)
        stream->sent = stream->unsent.length = 0;
    if (!await_news(stream))
        return MHD_CONTENT_READER_END_OF_STREAM;
    size_t length = MIN(room, stream->unsent.length - stream->sent);
    memcpy(out, stream->unsent.data + stream->sent, length);
    stream->sent += length;
    return (ssize_t)length;
}

static enum MHD_Result stream_events(struct exchange *exchange, reporter *report)
{
    struct watch *watch = join(exchange->service->watches, report, exchange->number);
    if (!watch)
        return http_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                           "%d event streams are open already; close some", MOST_STREAMS);
    struct stream *stream = allocate(1, sizeof *stream);
    *stream = (struct stream){
        exchange->service, watch,
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        /* A crowd gets the slow pace from the start. */
        .pause_ms = MIN(FIRST_LOOK_MS * (int64_t)watch->streams, LOOK_EVERY_MS)
    };
    struct error err = { ERROR_TRANSIENT, "there is no memory for the stream" };
    struct MHD_Response *response =
        look(stream, &err)
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4096, read_events, stream, stream_free)
            : NULL;
    if (!response) {
        stream_free(stream);
        return http_fail(exchange, MHD_HTTP_NOT_FOUND, &err);
    }
    MHD_add_response_header(response, "Content-Type", "text/event-stream");
    MHD_add_response_header(response, "X-Accel-Buffering", "no");
    return http_send(exchange, MHD_HTTP_OK, response);
}

enum MHD_Result stream_run_events(struct exchange *exchange)
{
    return stream_events(exchange, report_run);
}

enum MHD_Result stream_batch_events(struct exchange *exchange)
{
    return stream_events(exchange, report_batch);
}
