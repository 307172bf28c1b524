#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/notify/notifier.h"
#include "consumer/consumer.h"

static const char usage[] =
    "Usage: feedd-consumer [--resource=NAME... | --group=NAME] [OPTION...]\n"
    "Applies the chunks that feedd-producer publishes, by default for every resource.\n"
    "SIGTERM ends it after the chunk in hand.\n";

static bool run(int argc, char **argv, struct error *err)
{
    CLEANUP(strings_free) struct strings names = { 0 }, queues = { 0 };
    const char *group = NULL;
    bool all = false;
    struct consumer_options options = { .prefetch = UINT64_MAX };
    const struct cli_option known[] = {
        { "resource", "NAME", "consume this resource's queue; may be repeated", .list = &names },
        { "group", "NAME", "consume the queues of this group", .string = &group },
        { "all", NULL, "consume every resource's queue, as without an option", .flag = &all },
        { "prefetch", "N", "messages to hold from each queue (default 2, or 2000 with accept_json)",
          .number = &options.prefetch },
        { "until-empty", NULL, "exit when there is nothing left to do", .flag = &options.until_empty },
        { "limit", "ROWS", "exit after the chunk that reaches this many rows", .number = &options.row_limit },
    };
    struct cli cli = { usage, known, .option_count = COUNT_OF(known), .operands_extend = &names };
    if (!cli_parse(&cli, argc, argv, err))
        return false;
    if ((names.count > 0) + (group != NULL) + all > 1)
        return fail(err, ERROR_CONFIG, "give only one of --resource, --group and --all");
    if (options.prefetch == UINT64_MAX)
        options.prefetch = 0;
    else if (options.prefetch < 1 || options.prefetch > UINT16_MAX)
        return fail(err, ERROR_CONFIG, "--prefetch must be from 1 to %d", UINT16_MAX);
    CLEANUP(config_freep) struct config *config = config_load(cli.config_path, false, err);
    CLEANUP(selection_free) struct selection selection = { 0 };
    if (!config || !config_select(config, &names, group, &selection, err) ||
        !config_require_broker(config, err))
        return false;
    for (size_t i = 0; i < selection.count; i++)
        strings_intern(&queues, selection.items[i]->queue);
    options.selection = selection;
    options.queues = queues;
    if (!options.until_empty && !options.row_limit)
        log_be_verbose();
    bool is_daemon = !options.until_empty && !options.row_limit;
    CLEANUP(notifier_stopp) struct notifier *notifier = is_daemon ? notifier_start(config) : NULL;
    bool ended_well = consume(config, &options, err);
    if (ended_well && !is_daemon)
        notify_once(config);
    return ended_well;
}

int main(int argc, char **argv)
{
    stop_on_signals();
    memory_keep_small();
    struct error err;
    return cli_finish(run(argc, argv, &err) ? EXIT_OK : error_report(&err));
}
