/* Forwards connections to a loopback port, each byte a fixed time later: a distant server with ample
 * bandwidth. Prints the port that it listens on. */
#include "common/base/base.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000L

struct block {
    STAILQ_ENTRY(block) link;
    int64_t due;
    ssize_t length;
    char bytes[64 << 10];
};
STAILQ_HEAD(blocks, block);

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* An empty block stands for the end of the stream. */
static bool receive(int from, struct blocks *held, int64_t delay)
{
    struct block *block = malloc(sizeof *block);
    if (!block)
        abort();
    block->length = read(from, block->bytes, sizeof block->bytes);
    block->due = now() + delay;
    STAILQ_INSERT_TAIL(held, block, link);
    return block->length > 0;
}

static bool deliver(struct blocks *held, int to)
{
    CLEANUP(freep) struct block *block = STAILQ_FIRST(held);
    STAILQ_REMOVE_HEAD(held, link);
    return block->length > 0 && write(to, block->bytes, (size_t)block->length) == block->length;
}

/* One direction of one connection, in a process of its own, so that a slow reader holds up nothing else. */
static void forward(int from, int to, int64_t delay)
{
    if (fork() != 0)
        return;
    struct blocks held = STAILQ_HEAD_INITIALIZER(held);
    struct pollfd input = { from, POLLIN, 0 };
    setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    for (bool open = true; open;) {
        int64_t wait = STAILQ_EMPTY(&held) ? SECOND : STAILQ_FIRST(&held)->due - now();
        if (wait <= 0)
            open = deliver(&held, to);
        else if (ppoll(&input, 1, &(struct timespec){ wait / SECOND, wait % SECOND }, NULL) > 0 &&
                 !receive(from, &held, delay))
            input.fd = -1;
    }
    shutdown(to, SHUT_WR);
    _exit(0);
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc != 3 || listener < 0 || bind(listener, (struct sockaddr *)&address, size) ||
        listen(listener, SOMAXCONN) || getsockname(listener, (struct sockaddr *)&address, &size)) {
        fputs("usage: bench-relay PORT MICROSECONDS_EACH_WAY\n", stderr);
        return 1;
    }
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    signal(SIGCHLD, SIG_IGN);
    address.sin_port = htons((uint16_t)strtol(argv[1], NULL, 10));
    int64_t delay = strtol(argv[2], NULL, 10) * 1000;
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        if (server < 0)
            return 1;
        if (connect(server, (struct sockaddr *)&address, size) == 0) {
            forward(client, server, delay);
            forward(server, client, delay);
        }
        close(server);
    }
    return 1;
}
