#include "common/base/supervisor.h"

#include "common/base/files.h"
#include "common/base/list.h"
#include "common/base/wait.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static atomic_bool hung_up;
static _Thread_local int64_t ping_every_ms, pinged_ms;

/* Sends `state` to systemd. A leading @ in the socket's path stands for the NUL of an abstract name. */
static void tell(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    size_t length = path ? strlen(path) : 0;
    int sender =
        length && length < sizeof address.sun_path ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (sender < 0)
        return;
    memcpy(address.sun_path + (*path == '@'), path + (*path == '@'), length - (*path == '@'));
    sendto(sender, state, strlen(state), MSG_NOSIGNAL | MSG_DONTWAIT, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close(sender);
}

static void note_hangup(int signal_number)
{
    (void)signal_number;
    hung_up = true;
}

void supervisor_begin(void)
{
    const char *period = getenv("WATCHDOG_USEC"), *watched = getenv("WATCHDOG_PID");
    if (period && (!watched || strtol(watched, NULL, 10) == getpid()))
        ping_every_ms = strtoll(period, NULL, 10) / 1000 / 4;
    sigaction(SIGHUP, &(struct sigaction){ .sa_handler = note_hangup, .sa_flags = SA_RESTART }, NULL);
    tell("READY=1");
}

void supervisor_stopping(void)
{
    tell("STOPPING=1");
}

void supervisor_tick(void)
{
    if (!ping_every_ms || clock_ms() - pinged_ms < ping_every_ms)
        return;
    pinged_ms = clock_ms();
    tell("WATCHDOG=1");
}

bool supervisor_wants_reload(void)
{
    if (!atomic_exchange(&hung_up, false))
        return false;
    /* systemd ignores a time before it sent the signal, so the milliseconds are rounded up. */
    CLEANUP(freep)
    char *state = string_format("RELOADING=1\nMONOTONIC_USEC=%lld", (long long)clock_ms() * 1000 + 999);
    tell(state);
    return true;
}

void supervisor_reloaded(void)
{
    tell("READY=1");
}

/* The files of $CREDENTIALS_DIRECTORY are kept out of the environment, where a `command` source would see
 * them. */
static struct strings credential_names, credential_values;

static void load_credentials(void)
{
    const char *folder = getenv("CREDENTIALS_DIRECTORY");
    DIR *listing = folder ? opendir(folder) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        CLEANUP(freep) char *path = string_format("%s/%s", folder, entry->d_name);
        CLEANUP(freep) char *content = file_load(path, &(struct error){ 0 });
        if (content && *content) {
            content[strcspn(content, "\r\n")] = '\0';
            strings_add(&credential_names, entry->d_name);
            strings_add(&credential_values, content);
        }
    }
    if (listing)
        closedir(listing);
}

const char *environment_value(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_credentials);
    size_t place = strings_find(&credential_names, name);
    return getenv(name) ?: place == NOT_FOUND ? NULL : credential_values.items[place];
}
