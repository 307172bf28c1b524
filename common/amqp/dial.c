#include "common/amqp/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* getaddrinfo cannot be interrupted, so it runs in a thread that may outlive the wish for its answer. */
struct name_query {
    atomic_int owners;
    atomic_bool answered;
    int answered_fd, status;
    char *host, *port;
    struct addrinfo *found;
};

static void name_query_release(struct name_query *query)
{
    if (--query->owners > 0)
        return;
    if (query->found)
        freeaddrinfo(query->found);
    close(query->answered_fd);
    free(query->host);
    free(query->port);
    free(query);
}
DEFINE_CLEANUP(struct name_query *, name_query_release)

static void *name_query_run(void *context)
{
    struct name_query *query = context;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    query->status = getaddrinfo(query->host, query->port, &hints, &query->found);
    query->answered = true;
    eventfd_write(query->answered_fd, 1);
    name_query_release(query);
    return NULL;
}

static struct name_query *name_query_start(const struct address *address)
{
    struct name_query *query = allocate(1, sizeof *query);
    query->owners = 2;
    query->answered_fd = eventfd(0, EFD_CLOEXEC);
    query->host = string_copy(address->host);
    query->port = string_format("%u", address->port);
    pthread_t thread;
    if (query->answered_fd >= 0 && pthread_create(&thread, NULL, name_query_run, query) == 0)
        pthread_detach(thread);
    else
        name_query_run(query);
    return query;
}

/* An unknown name is an outage too: a container's name exists only while it runs. */
static bool name_query_await(struct name_query *query, int64_t timeout_ms, struct waiter waiter,
                             struct error *err)
{
    if (!query->answered && wait_for_fd(query->answered_fd, POLLIN, timeout_ms, waiter, err) == WAIT_ABORTED)
        return false;
    int status = query->answered ? query->status : EAI_AGAIN;
    return status == 0 || fail(err, ERROR_TRANSIENT, "cannot find the broker's host \"%s\": %s", query->host,
                               gai_strerror(status));
}

/* Gives 0 or an errno value, which is ECANCELED if the waiter has filled `err`. */
static int connect_socket(int fd, const struct addrinfo *peer, int64_t timeout_ms, struct waiter waiter,
                          struct error *err)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (connect(fd, peer->ai_addr, peer->ai_addrlen) < 0 && errno != EINPROGRESS)
        return errno;
    enum wait_result result = wait_for_fd(fd, POLLOUT, timeout_ms, waiter, err);
    if (result != WAIT_READY)
        return result == WAIT_TIMEOUT ? ETIMEDOUT : ECANCELED;
    int failure = 0;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure }) < 0 ? errno
                                                                                              : failure;
}

bool dial(const struct address *address, int64_t timeout_ms, struct waiter waiter, int *fd, struct error *err)
{
    /* Twice the time, since a resolver spends 5 s on a dead name server before it asks the next. */
    CLEANUP(name_query_releasep) struct name_query *query = name_query_start(address);
    if (!name_query_await(query, 2 * timeout_ms, waiter, err))
        return false;
    int failure = 0;
    for (const struct addrinfo *peer = query->found; peer; peer = peer->ai_next) {
        int attempt = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        failure = attempt < 0 ? errno : connect_socket(attempt, peer, timeout_ms, waiter, err);
        if (!failure) {
            *fd = attempt;
            return true;
        }
        if (attempt >= 0)
            close(attempt);
        if (failure == ECANCELED)
            return false;
    }
    return fail(err, ERROR_TRANSIENT, "cannot reach the broker at %s: %s", address->name, strerror(failure));
}
