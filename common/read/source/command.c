#include "common/read/source/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_EVERY_MS = 5, GRACE_MS = 1000 };

struct command {
    pid_t pid; /* also its process group; 0 once it has been waited for */
    int output;
    struct waiter waiter;
};

static bool await_success(struct command *command, struct error *err)
{
    int status;
    pid_t ended;
    while (!(ended = waitpid(command->pid, &status, WNOHANG)))
        if (!wait_ms(POLL_EVERY_MS, command->waiter, err))
            return false;
    command->pid = 0;
    if (ended < 0)
        return fail(err, ERROR_FAILED, "its exit status is lost; start feedd without SIGCHLD ignored");
    if (WIFSIGNALED(status))
        return fail(err, ERROR_FAILED, "it was ended by signal %d (%s); run it by hand to see why",
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 ||
           fail(err, ERROR_FAILED, "it ended with exit status %d; see its own messages on standard error",
                WEXITSTATUS(status));
}

static bool read_output(void *state, struct buffer *out, bool *ended, struct error *err)
{
    struct command *command = state;
    return source_read_pipe(command->output, command->waiter, out, ended, err) &&
           (!*ended || await_success(command, err));
}

/* It is reaped last, so that its id cannot pass to another process before the group has had its signals. */
static void end_group(pid_t pid)
{
    kill(-pid, SIGTERM);
    siginfo_t ended = { 0 };
    for (int64_t deadline = clock_ms() + GRACE_MS; !ended.si_pid && clock_ms() < deadline;) {
        poll(NULL, 0, POLL_EVERY_MS);
        waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    }
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static void close_command(void *state)
{
    struct command *command = state;
    if (command->pid)
        end_group(command->pid);
    close(command->output);
    free(command);
}

/* A group of its own lets a whole pipeline be ended, and the signals that feedd ignores apply again. */
static void set_attributes(posix_spawnattr_t *attributes)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
}

/* Returns an errno, or 0. */
static int spawn(const struct strings *arguments, const char *folder, int output, pid_t *pid)
{
    CLEANUP(freep) char **argv = allocate(arguments->count + 1, sizeof *argv);
    memcpy(argv, arguments->items, arguments->count * sizeof *argv);
    CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    set_attributes(&attributes);
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (folder)
        posix_spawn_file_actions_addchdir_np(&actions, folder);
    return posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
}

struct source *command_open(const struct strings *arguments, const char *folder, struct waiter waiter,
                            struct error *err)
{
    int ends[2] = { -1, -1 };
    pid_t pid = 0;
    int cause = pipe2(ends, O_CLOEXEC) == 0 ? spawn(arguments, folder, ends[1], &pid) : errno;
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        error_set(err, ERROR_FAILED,
                  "cannot be started (%s); `command` lists a program and then each argument, with no shell",
                  strerror(cause));
        return NULL;
    }
    struct command *command = allocate(1, sizeof *command);
    *command = (struct command){ pid, ends[0], waiter };
    return source_new((struct supply){ command, read_output, .close = close_command }, waiter);
}
