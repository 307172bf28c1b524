#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/report/notifier.h"
#include "producer/run/batch.h"
#include "producer/service/service.h"

#include <sys/param.h>
#include <unistd.h>

enum { MOST_THREADS = 64, DEFAULT_JOBS = 2 };

static const char usage[] =
    "Usage: feedd-producer --resource=NAME... | --group=NAME | --all [OPTION...]\n"
    "       feedd-producer --table=TABLE [--key=COLUMN,...] --file=PATH [OPTION...]\n"
    "       feedd-producer --serve [--listen=HOST:PORT] [--direct]\n"
    "Reads feeds, compares them with their tables, and publishes the rows that changed.\n"
    "Exit status: 0 all well, 1 a run failed, 2 bad usage or configuration, 3 rows were rejected,\n"
    "4 removals are held.\n";

struct arguments {
    struct strings resources, instances, key;
    const char *group, *table, *config_path, *listen;
    bool all, json, serve;
    struct import_options import;
};

static void arguments_free(struct arguments *arguments)
{
    strings_free(&arguments->resources);
    strings_free(&arguments->instances);
    strings_free(&arguments->key);
}

static bool check_arguments(const struct arguments *arguments, struct error *err)
{
    const struct import_options *import = &arguments->import;
    if ((arguments->resources.count > 0) + (arguments->group != NULL) + arguments->all + arguments->serve +
            (arguments->table != NULL) !=
        1)
        return fail(err, ERROR_CONFIG,
                    "give one of --resource, --group, --all, --table and --serve; see --help");
    if (arguments->serve ? import->file || import->dry_run || import->partial || import->offset ||
                               import->limit || arguments->instances.count
                         : arguments->listen != NULL)
        return fail(err, ERROR_CONFIG,
                    "--serve takes only --listen, --direct, --jobs and --parallel, and --listen needs it");
    if (arguments->key.count && !arguments->table)
        return fail(err, ERROR_CONFIG, "--key goes with --table; a resource has the setting key");
    if (arguments->table && !import->file)
        return fail(err, ERROR_CONFIG, "--table needs --file=PATH, or --file=- for standard input");
    return (MIN(import->jobs, import->parallel) >= 1 && import->jobs <= MOST_THREADS &&
            (import->parallel <= MOST_THREADS || import->parallel == UINT64_MAX)) ||
           fail(err, ERROR_CONFIG, "--jobs and --parallel must be from 1 to %d", MOST_THREADS);
}

static bool parse(struct arguments *arguments, int argc, char **argv, struct error *err)
{
    struct import_options *import = &arguments->import;
    import->jobs = DEFAULT_JOBS;
    import->parallel = UINT64_MAX;
    const struct cli_option known[] = {
        { "resource", "NAME", "import this resource; may be repeated", .list = &arguments->resources },
        { "group", "NAME", "import the resources of this group", .string = &arguments->group },
        { "all", NULL, "import every resource", .flag = &arguments->all },
        { "instance", "NAME", "import only this of their instances; may be repeated",
          .list = &arguments->instances },
        { "table", "TABLE", "a one-off import that needs no configuration; implies --direct",
          .string = &arguments->table },
        { "key", "COLUMNS", "its key, if the table has several", .list = &arguments->key },
        { "file", "PATH|URL", "read this instead of the source; - is standard input",
          .string = &import->file },
        { "wait", NULL, "stay until the run ends", .flag = &import->wait },
        { "direct", NULL, "apply the chunks in this process, without a broker; implies --wait",
          .flag = &import->direct },
        { "jobs", "N", "connections that --direct writes on (default 2)", .number = &import->jobs },
        { "parallel", "N", "feeds read at once (default 5)", .number = &import->parallel },
        { "dry-run", NULL, "report what would change, and write nothing", .flag = &import->dry_run },
        { "partial", NULL, "the file is not the whole feed: remove nothing", .flag = &import->partial },
        { "offset", "N", "rows to skip", .number = &import->offset },
        { "limit", "N", "rows to read (0: all)", .number = &import->limit },
        { "serve", NULL, "run as a service, with an HTTP API and a web page", .flag = &arguments->serve },
        { "listen", "HOST:PORT", "its address (default 127.0.0.1:9900)", .string = &arguments->listen },
        { "json", NULL, "print each run's summary as a line of JSON", .flag = &arguments->json },
    };
    struct cli cli = { usage, known, .option_count = COUNT_OF(known),
                       .operands_extend = &arguments->resources };
    if (!cli_parse(&cli, argc, argv, err))
        return false;
    arguments->config_path = cli.config_path;
    import->direct |= arguments->table != NULL;
    import->wait |= import->direct;
    return check_arguments(arguments, err);
}

static void report(const struct import *import, void *arguments)
{
    bool as_json = ((struct arguments *)arguments)->json;
    const struct summary *summary = &import->summary;
    CLEANUP(freep) char *json = as_json ? import_json(import) : NULL;
    if (as_json)
        puts(json);
    else if (import->options->dry_run || (log_is_verbose() && (summary->run || !import->failed)))
        summary_print(summary, false);
    if (import->options->dry_run && !as_json) {
        samples_print(&import->samples);
        puts("This was a dry run: nothing was written.");
    }
    fflush(stdout);
    import_log(import);
}

static struct resource *one_off_resource(struct arguments *arguments)
{
    struct resource *resource = resource_new();
    resource->name = string_copy(arguments->table);
    resource->table = string_copy(arguments->table);
    resource->key = arguments->key;
    arguments->key = (struct strings){ 0 };
    return resource;
}

static bool run(int argc, char **argv, enum exit_status *status, struct error *err)
{
    CLEANUP(arguments_free) struct arguments arguments = { 0 };
    if (!parse(&arguments, argc, argv, err))
        return false;
    CLEANUP(config_freep)
    struct config *config = config_load(arguments.config_path, arguments.table != NULL, err);
    if (!config)
        return false;
    config_adopt(config);
    if (arguments.import.parallel == UINT64_MAX)
        arguments.import.parallel = (uint64_t)config->service.parallel;
    if (!arguments.import.direct && !arguments.import.dry_run && arguments.serve &&
        !config_require_broker(config, err))
        return false;
    if (arguments.serve)
        return serve(config, &arguments.import, arguments.listen ?: config->service.listen, err);
    CLEANUP(resource_freep) struct resource *one_off = arguments.table ? one_off_resource(&arguments) : NULL;
    CLEANUP(selection_free) struct selection selection = { 0 };
    if (one_off)
        *APPEND(selection.items, selection.count) = one_off;
    else if (!config_select(config, &arguments.resources, arguments.group, &selection, err))
        return false;
    if (!selection_keep_instances(&selection, &arguments.instances, err))
        return false;
    if (!arguments.resources.count && !arguments.import.file)
        selection_keep_feeds(&selection);
    if (arguments.import.file && selection.count > 1)
        return fail(err, ERROR_CONFIG, "--file stands for one resource's source, but %zu are chosen%s",
                    selection.count, selection.items[0]->instance ? "; name one with --instance" : "");
    if (!arguments.import.direct && !arguments.import.dry_run && !config_require_broker(config, err))
        return false;
    *status = import_all(config, &selection, &arguments.import, report, &arguments);
    if (!arguments.import.dry_run)
        notify_once(config);
    return true;
}

int main(int argc, char **argv)
{
    stop_on_signals();
    memory_keep_small();
    struct error err;
    enum exit_status status = EXIT_OK;
    return cli_finish(run(argc, argv, &status, &err) ? status : error_report(&err));
}
