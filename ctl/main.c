#include "common/base/cli.h"
#include "common/ledger/schema.h"
#include "ctl/command.h"

static const struct verb {
    const char *name, *help;
    command *run;
    enum { RUN_NONE, RUN_OPTIONAL, RUN_NEEDED, FEED } takes;
    bool needs_ledger;
    run_action *action;
} verbs[] = {
    { "status", "one run, or recent runs with queue depths and consumers", show_status, RUN_OPTIONAL,
      .needs_ledger = true },
    { "rejects", "a run's rejected rows, as CSV", show_rejects, RUN_NEEDED, .needs_ledger = true },
    { "retry", "apply a failed run's dead letters, once the cause is mended", act_on_run, RUN_NEEDED, true,
      action_retry },
    { "cancel", "stop a run at a chunk boundary", act_on_run, RUN_NEEDED, true, action_cancel },
    { "approve", "release a run's held removals", act_on_run, RUN_NEEDED, true, action_approve },
    { "init", "print a resource for a feed, and CREATE TABLE; NAME=VALUE adds a setting", init_resource, FEED,
      .needs_ledger = false },
    { "resources", "list the configured resources", show_resources, RUN_NONE, .needs_ledger = false },
    { "check", "test the configuration, both connections, tables and privileges", check_setup, RUN_NONE,
      .needs_ledger = false },
    { "migrate", "create or upgrade the schema feedd", migrate_schema, RUN_NONE, .needs_ledger = false },
    { "prune", "forget the runs that are older than retention", prune_runs, RUN_NONE, .needs_ledger = true },
};

static const char *usage(struct buffer *text)
{
    static const char *const operands[] = { "", "[RUN]", "RUN", "FILE|URL" };
    buffer_printf(text, "Usage: feeddctl COMMAND [OPTION...]\n\nCommands:\n");
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++)
        buffer_printf(text, "  %s %-*s %s\n", verb->name, 17 - (int)strlen(verb->name), operands[verb->takes],
                      verb->help);
    return buffer_string(text);
}

static const struct verb *find_verb(const struct cli *cli, struct error *err)
{
    const char *nearest = NULL;
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs) && cli->operand_count; verb++) {
        if (strcmp(verb->name, cli->operands[0]) == 0)
            return verb;
        name_keep_nearest(cli->operands[0], verb->name, &nearest);
    }
    if (nearest)
        error_set(err, ERROR_CONFIG, "unknown command \"%s\"; did you mean %s? See --help",
                  cli_show(cli->operands[0]), nearest);
    else
        error_set(err, ERROR_CONFIG, "give a command, such as status; see --help");
    return NULL;
}

static bool take_run(const struct verb *verb, const struct cli *cli, int64_t *run, struct error *err)
{
    if (verb->takes == FEED)
        return cli->operand_count > 1 || fail(err, ERROR_CONFIG, "%s needs a file or a URL", verb->name);
    size_t most = verb->takes == RUN_NONE ? 1 : 2;
    if (cli->operand_count > most)
        return fail(err, ERROR_CONFIG, "unexpected \"%s\"; see --help", cli_show(cli->operands[most]));
    if (cli->operand_count == 1)
        return verb->takes != RUN_NEEDED ||
               fail(err, ERROR_CONFIG, "%s needs a run's number; feeddctl status lists recent ones",
                    verb->name);
    return cli_number("RUN", cli->operands[1], (uint64_t *)run, err) &&
           (*run || fail(err, ERROR_CONFIG, "runs are numbered from 1"));
}

static bool run(int argc, char **argv, enum exit_status *status, struct error *err)
{
    struct request request = { 0 };
    const struct cli_option known[] = {
        { "json", NULL, "print JSON, one object a line", .flag = &request.json },
        { "watch", NULL, "with status: follow a run to its end, or refresh the overview",
          .flag = &request.watch },
        { "table", "TABLE", "with init: the table, if it is not named like the file",
          .string = &request.table },
        { "sql", NULL, "with init: print only the CREATE TABLE", .flag = &request.sql },
    };
    CLEANUP(buffer_free) struct buffer text = { 0 };
    struct cli cli = { usage(&text), known, .option_count = COUNT_OF(known) };
    const struct verb *verb = cli_parse(&cli, argc, argv, err) ? find_verb(&cli, err) : NULL;
    if (!verb || !take_run(verb, &cli, &request.run, err))
        return false;
    /* Runs of --table need no configuration file, and so must their results. */
    CLEANUP(config_freep)
    struct config *config = config_load(cli.config_path, verb->needs_ledger || verb->takes == FEED, err);
    if (!config)
        return false;
    config_adopt(config);
    CLEANUP(db_freep)
    struct db *db =
        db_new(config->database, config->broker.heartbeat_ms, (struct waiter){ .tick = stop_tick });
    request.config = config;
    request.db = db;
    request.status = status;
    request.action = verb->action;
    request.operands = cli.operands + 1;
    request.operand_count = cli.operand_count - 1;
    return (!verb->needs_ledger || schema_migrate(db, err)) && verb->run(&request, err);
}

int main(int argc, char **argv)
{
    stop_on_signals();
    struct error err;
    enum exit_status status = EXIT_OK;
    return cli_finish(run(argc, argv, &status, &err) ? status : error_report(&err));
}
