#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/supervisor.h"
#include "common/report/notifier.h"
#include "consumer/consumer.h"

static const char usage[] =
    "Usage: feedd-consumer [--resource=NAME... | --group=NAME] [OPTION...]\n"
    "Applies the chunks that feedd-producer publishes, by default for every resource.\n"
    "SIGTERM ends it after the chunk in hand; SIGHUP reloads the configuration.\n";

/* A configuration, and what the arguments choose of it. */
struct setup {
    struct config *config;
    struct consumer_options options;
};

struct program {
    const char *config_path, *group;
    struct strings names;
    struct consumer_options options;
    struct setup *next; /* loaded and checked, but not yet in use */
};

static void setup_free(struct setup *setup)
{
    selection_free(&setup->options.selection);
    strings_free(&setup->options.queues);
    config_freep(&setup->config);
    free(setup);
}
DEFINE_CLEANUP(struct setup *, setup_free)

static void program_free(struct program *program)
{
    strings_free(&program->names);
    setup_freep(&program->next);
}

static bool parse(struct program *program, int argc, char **argv, struct error *err)
{
    struct consumer_options *options = &program->options;
    bool all = false;
    uint64_t prefetch = UINT64_MAX;
    const struct cli_option known[] = {
        { "resource", "NAME", "consume this resource's queue; may be repeated", .list = &program->names },
        { "group", "NAME", "consume the queues of this group", .string = &program->group },
        { "all", NULL, "consume every resource's queue, as without an option", .flag = &all },
        { "prefetch", "N", "messages to hold from each queue (default 2, or 2000 with accept_json)",
          .number = &prefetch },
        { "until-empty", NULL, "exit when there is nothing left to do", .flag = &options->until_empty },
        { "limit", "ROWS", "exit after the chunk that reaches this many rows",
          .number = &options->row_limit },
    };
    struct cli cli = { usage, known, .option_count = COUNT_OF(known), .operands_extend = &program->names };
    if (!cli_parse(&cli, argc, argv, err))
        return false;
    program->config_path = cli.config_path;
    if ((program->names.count > 0) + (program->group != NULL) + all > 1)
        return fail(err, ERROR_CONFIG, "give only one of --resource, --group and --all");
    options->prefetch = prefetch == UINT64_MAX ? 0 : prefetch;
    return (prefetch && options->prefetch <= UINT16_MAX) ||
           fail(err, ERROR_CONFIG, "--prefetch must be from 1 to %d", UINT16_MAX);
}

static struct setup *load(const struct program *program, struct error *err)
{
    CLEANUP(setup_freep) struct setup *setup = allocate(1, sizeof *setup);
    *setup = (struct setup){ config_load(program->config_path, false, err), program->options };
    struct selection *selection = &setup->options.selection;
    if (!setup->config || !config_select(setup->config, &program->names, program->group, selection, err) ||
        !consumer_check(setup->config, selection, err))
        return NULL;
    for (size_t i = 0; i < selection->count; i++)
        strings_intern(&setup->options.queues, selection->items[i]->queue);
    return TAKE(setup);
}

static bool is_outdated(void *context)
{
    struct program *program = context;
    struct error err;
    if (!program->next && supervisor_wants_reload()) {
        program->next = load(program, &err);
        config_log_reload(program->next != NULL, &err);
        supervisor_reloaded();
    }
    return program->next != NULL;
}

static bool consume_with(const struct setup *setup, struct error *err)
{
    bool is_daemon = !setup->options.until_empty && !setup->options.row_limit;
    config_adopt(setup->config);
    CLEANUP(notifier_stopp) struct notifier *notifier = is_daemon ? notifier_start(setup->config) : NULL;
    bool ended_well = consume(setup->config, &setup->options, err);
    if (ended_well && !is_daemon)
        notify_once(setup->config);
    return ended_well;
}

/* A wrong password shows only once it is tried, so the configuration before is kept. */
static bool consume_through_reloads(struct program *program, struct error *err)
{
    CLEANUP(setup_freep) struct setup *current = load(program, err);
    CLEANUP(setup_freep) struct setup *before = NULL;
    if (!current)
        return false;
    supervisor_begin();
    for (;;) {
        bool ended_well = consume_with(current, err);
        if (stop_requested() || !(ended_well ? program->next : before)) {
            supervisor_stopping();
            return ended_well;
        }
        if (!ended_well)
            config_log_reload(false, err);
        CLEANUP(setup_freep) struct setup *dropped = ended_well ? before : current;
        struct setup *kept = ended_well ? current : NULL;
        current = ended_well ? TAKE(program->next) : before;
        before = kept;
    }
}

static bool run(int argc, char **argv, struct error *err)
{
    CLEANUP(program_free) struct program program = { 0 };
    if (!parse(&program, argc, argv, err))
        return false;
    if (!program.options.until_empty && !program.options.row_limit) {
        log_be_verbose();
        program.options.is_outdated = is_outdated;
        program.options.context = &program;
    }
    return consume_through_reloads(&program, err);
}

int main(int argc, char **argv)
{
    stop_on_signals();
    memory_keep_small();
    struct error err;
    return cli_finish(run(argc, argv, &err) ? EXIT_OK : error_report(&err));
}
