#include "producer/service/service.h"

#include "common/base/log.h"
#include "common/base/supervisor.h"
#include "common/ledger/lease.h"
#include "common/report/notifier.h"
#include "producer/service/auth.h"
#include "producer/service/depths.h"
#include "producer/service/events.h"
#include "producer/service/files.h"
#include "producer/service/pool.h"
#include "producer/service/routes.h"
#include "producer/service/scheduler.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>
#include <xxhash.h>

enum { IDLE_SECONDS = 30, TEND_EVERY_MS = 1000, CONNECTION_MEMORY_BYTES = 128 << 10 };

/* By default each configuration has its own, so that two services never take up each other's uploads. */
static char *state_folder(const struct config *config)
{
    const char *given = config->service.state_folder ?: getenv("STATE_DIRECTORY"),
               *state = getenv("XDG_STATE_HOME");
    if (given)
        return string_copy(given);
    CLEANUP(freep) char *path = realpath(config->path, NULL);
    CLEANUP(freep)
    char *base = state && *state ? string_copy(state)
                                 : string_format("%s/.local/state", getenv("HOME") ?: "/nonexistent");
    return string_format("%s/feedd/%08x", base, (unsigned)XXH3_64bits(path, path ? strlen(path) : 0));
}

static int listen_on(const struct addrinfo *found)
{
    int listener = socket(found->ai_family, found->ai_socktype | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
         bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0))
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

/* A port alone is on loopback. */
static int open_listener(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    int bracket = *address == '[';
    CLEANUP(freep)
    char *host = colon > address + bracket
                     ? string_format("%.*s", (int)(colon - address) - 2 * bracket, address + bracket)
                     : string_copy("127.0.0.1");
    struct addrinfo *found = NULL;
    int problem =
        *port && strtoul(port, NULL, 10) <= UINT16_MAX
            ? getaddrinfo(host, port,
                          &(struct addrinfo){ .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM },
                          &found)
            : EAI_SERVICE;
    int listener = problem ? -1 : listen_on(found);
    if (listener < 0)
        error_set(err, ERROR_CONFIG, "cannot listen on %s: %s; give another HOST:PORT with --listen", address,
                  problem ? gai_strerror(problem) : strerror(errno));
    if (found)
        freeaddrinfo(found);
    return listener;
}

static void announce(int listener)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(listener, (struct sockaddr *)&address, &length) == 0 &&
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        log_info(strchr(host, ':') ? "listening on http://[%s]:%s" : "listening on http://%s:%s", host, port);
}

/* Requests and runs that are under way keep using the configuration that they began with. */
struct generation {
    struct config *config;
    char *token;
    struct generation *older;
};

static void generations_free(struct generation **newest)
{
    for (struct generation *generation; (generation = *newest); free(generation)) {
        *newest = generation->older;
        config_freep(&generation->config);
        free(generation->token);
    }
}

static bool reload(struct service *service, struct generation **newest, struct error *err)
{
    CLEANUP(config_freep) struct config *config = config_load(service->config->path, false, err);
    if (!config || !(service->options->direct || config_require_broker(config, err)))
        return false;
    CLEANUP(db_freep)
    struct db *db =
        db_new(config->database, config->broker.heartbeat_ms, (struct waiter){ .tick = stop_tick });
    char *token = db_done(db_script(db, err, "SELECT")) || err->kind == ERROR_TRANSIENT
                      ? auth_load_token(config, service->folder, err)
                      : NULL;
    if (!token)
        return false;
    struct generation *generation = allocate(1, sizeof *generation);
    *generation = (struct generation){ TAKE(config), token, *newest };
    *newest = generation;
    config_adopt(generation->config);
    pool_configure(service->pool, generation->config);
    service->token = token;
    service->config = generation->config;
    return true;
}

/* With --direct there may be no consumer to notice the runs of dead producers. Ends for any signal. */
static bool tend(struct service *service)
{
    /* Not the requests' pool, lest they keep it from the watchdog. */
    struct pool *pool = pool_new(service->config, 1);
    CLEANUP(notifier_stopp) struct notifier *notifier = notifier_start(service->config);
    struct retry outage = { .waiter.tick = stop_tick };
    struct error err;
    bool reloads = false;
    for (int64_t due_ms = 0;
         !(reloads = supervisor_wants_reload()) && wait_ms(WAIT_TICK_MS, outage.waiter, &err);) {
        if (clock_ms() < due_ms)
            continue;
        LOAN loan = pool_borrow(pool, &err);
        scheduler_tend(service->scheduler, loan.db);
        if (loan.db && runs_expire(loan.db, &err))
            outage = (struct retry){ .waiter = outage.waiter };
        else if (!loan.db)
            (void)!retry_after(&outage, &err);
        due_ms = clock_ms() + TEND_EVERY_MS;
    }
    pool_free(pool);
    return reloads;
}

static bool run_daemon(struct service *service, const char *address, struct generation **generations,
                       struct error *err)
{
    int listener = open_listener(address, err);
    if (listener < 0)
        return false;
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL | MHD_USE_ITC, 0, NULL,
        NULL, route_request, service, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED,
        route_completed, service, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)CONNECTION_MEMORY_BYTES, MHD_OPTION_END);
    if (!daemon)
        return fail(err, ERROR_FAILED,
                    "cannot start the HTTP server; raise the limits on tasks and open files");
    supervisor_begin();
    announce(listener);
    while (tend(service)) {
        config_log_reload(reload(service, generations, err), err);
        supervisor_reloaded();
    }
    supervisor_stopping();
    MHD_stop_daemon(daemon);
    return true;
}

bool serve(const struct config *config, const struct import_options *options, const char *address,
           struct error *err)
{
    log_be_verbose();
    log_forgo_progress();
    int lock = -1;
    CLEANUP(generations_free) struct generation *generations = NULL;
    CLEANUP(freep) char *token = NULL;
    struct service service = { config,
                               options,
                               state_folder(config),
                               .subjects = subjects_new(),
                               .depths = depths_new(),
                               .pool = pool_new(config, POOL_SIZE) };
    token = folder_take(service.folder, &lock, err) ? auth_load_token(config, service.folder, err) : NULL;
    service.token = token;
    bool served = token && (service.scheduler = scheduler_new(&service, err)) &&
                  run_daemon(&service, address, &generations, err);
    if (service.scheduler)
        scheduler_free(service.scheduler);
    if (lock >= 0)
        close(lock);
    pool_free(service.pool);
    depths_free(service.depths);
    subjects_free(service.subjects);

    free(service.folder);
    return served;
}
