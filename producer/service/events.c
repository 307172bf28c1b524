#include "producer/service/events.h"

#include "common/report/report.h"
#include "producer/service/pool.h"

#include <stdatomic.h>
#include <sys/param.h>

/* A large batch takes long to read, so the pause is at least REST_FACTOR times the last reading. */
enum { REST_FACTOR = 5, FIRST_POLL_MS = 8, POLL_EVERY_MS = 250, KEEP_ALIVE_MS = 10000 };

/* A run or batch that event streams follow, with the latest report on it. */
struct subject {
    reporter *report;
    int64_t number, read_ms, took_ms;
    atomic_size_t streams;
    pthread_mutex_t mutex;
    char *json;
    bool is_over;
};

struct subjects {
    pthread_mutex_t mutex;
    struct subject all[MOST_STREAMS];
    size_t streams;
};

struct event_stream {
    struct service *service;
    struct subject *subject;
    int socket;
    char *last;
    struct buffer unsent;
    size_t sent;
    int64_t pause_ms;
    bool is_over;
};

struct subjects *subjects_new(void)
{
    struct subjects *subjects = allocate(1, sizeof *subjects);
    pthread_mutex_init(&subjects->mutex, NULL);
    for (size_t i = 0; i < MOST_STREAMS; i++)
        pthread_mutex_init(&subjects->all[i].mutex, NULL);
    return subjects;
}

void subjects_free(struct subjects *subjects)
{
    free(subjects);
}

/* NULL if there are too many streams. */
static struct subject *join(struct subjects *subjects, reporter *report, int64_t number)
{
    struct subject *chosen = NULL;
    pthread_mutex_lock(&subjects->mutex);
    for (struct subject *subject = subjects->all;
         subject < subjects->all + MOST_STREAMS && subjects->streams < MOST_STREAMS; subject++)
        if (subject->streams ? subject->report == report && subject->number == number : !chosen)
            chosen = subject;
    if (chosen && !chosen->streams) {
        chosen->report = report;
        chosen->number = number;
    }
    if (chosen) {
        chosen->streams++;
        subjects->streams++;
    }
    pthread_mutex_unlock(&subjects->mutex);
    return chosen;
}

static void stream_free(void *context)
{
    struct event_stream *stream = context;
    struct subjects *subjects = stream->service->subjects;
    pthread_mutex_lock(&subjects->mutex);
    subjects->streams--;
    if (!--stream->subject->streams)
        free(TAKE(stream->subject->json));
    pthread_mutex_unlock(&subjects->mutex);
    free(stream->last);
    buffer_free(&stream->unsent);
    free(stream);
}

/*
 * Queues an event if the report has changed. A report that another stream read within the last pause will do.
 * But a new stream does not trust one that says the run is over, since an approval may have reopened it.
 */
static bool refresh(struct event_stream *stream, struct error *err)
{
    struct subject *subject = stream->subject;
    pthread_mutex_lock(&subject->mutex);
    if (!subject->json || (subject->is_over && !stream->last) ||
        clock_ms() - subject->read_ms >= MAX(stream->pause_ms, REST_FACTOR * subject->took_ms)) {
        int64_t start_ms = clock_ms();
        LOAN loan = pool_borrow(stream->service->pool, err);
        free(subject->json);
        subject->json = loan.db ? subject->report(loan.db, subject->number, &subject->is_over, err) : NULL;
        subject->read_ms = clock_ms();
        subject->took_ms = MIN(subject->read_ms - start_ms, POLL_EVERY_MS);
    }
    bool is_known = subject->json != NULL;
    if (is_known && strcmp(stream->last ?: "", subject->json) != 0) {
        free(stream->last);
        stream->last = string_copy(subject->json);
        stream->is_over = subject->is_over;
        buffer_printf(&stream->unsent, "data: %s\n\n", subject->json);
    }
    pthread_mutex_unlock(&subject->mutex);
    return is_known;
}

/* False once the caller has gone, the service is ending, or the run has been pruned. */
static bool await_news(struct event_stream *stream)
{
    struct error err;
    for (int64_t since_ms = clock_ms(); !stream->unsent.length;) {
        if (stream->is_over || stop_requested() ||
            wait_for_fd(stream->socket, POLLRDHUP, stream->pause_ms, (struct waiter){ 0 }, &err) !=
                WAIT_TIMEOUT)
            return false;
        if (!refresh(stream, &err) && err.kind != ERROR_TRANSIENT)
            return false;
        /* A short run is seen to end at once. */
        stream->pause_ms = MIN(stream->pause_ms + stream->pause_ms / 4, POLL_EVERY_MS);
        if (clock_ms() - since_ms > KEEP_ALIVE_MS)
            buffer_printf(&stream->unsent, ":\n\n");
    }
    return true;
}

static ssize_t read_events(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct event_stream *stream = context;
    if (stream->sent == stream->unsent.length)
        stream->sent = stream->unsent.length = 0;
    if (!await_news(stream))
        return MHD_CONTENT_READER_END_OF_STREAM;
    size_t length = MIN(room, stream->unsent.length - stream->sent);
    memcpy(out, stream->unsent.data + stream->sent, length);
    stream->sent += length;
    return (ssize_t)length;
}

enum MHD_Result stream_events(struct exchange *exchange)
{
    struct subject *subject = join(exchange->service->subjects, exchange->route->report, exchange->number);
    if (!subject)
        return http_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                           "%d event streams are open already; close some", MOST_STREAMS);
    struct event_stream *stream = allocate(1, sizeof *stream);
    *stream = (struct event_stream){
        exchange->service, subject,
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        /* The more streams follow the same subject, the slower a new one starts. */
        .pause_ms = MIN(FIRST_POLL_MS * (int64_t)subject->streams, POLL_EVERY_MS)
    };
    struct error err = { ERROR_TRANSIENT, "there is no memory for the stream" };
    struct MHD_Response *response =
        refresh(stream, &err)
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
