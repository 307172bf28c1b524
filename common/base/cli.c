#include "common/base/cli.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "config_path.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

bool cli_number(const char *what, const char *text, uint64_t *number, struct error *err)
{
    char *end = NULL;
    *number = strtoull(text, &end, 10);
    if (!isdigit((uint8_t)*text) || *end || *number > INT64_MAX)
        return fail(err, ERROR_CONFIG, "%s takes a whole number, not \"%s\"", what, cli_show(text));
    return true;
}

static bool take(const struct cli_option *option, char *argument, struct error *err)
{
    CLEANUP(freep) char *what = string_format("--%s", option->name);
    if (option->flag)
        return *option->flag = true;
    if (!*argument)
        return fail(err, ERROR_CONFIG, "%s is empty; write %s=%s", what, what, option->argument);
    if (option->number)
        return cli_number(what, argument, option->number, err);
    if (option->string && *option->string)
        return fail(err, ERROR_CONFIG, "%s is given twice", what);
    if (option->string)
        *option->string = argument;
    CLEANUP(freep) char *copy = option->list ? string_copy(argument) : NULL;
    for (char *rest = copy; rest;)
        strings_intern(option->list, strsep(&rest, ","));
    return true;
}

static void print_help(const char *usage, const struct cli_option *options, size_t count)
{
    printf("%s\nOptions:\n", usage);
    for (const struct cli_option *option = options; option < options + count; option++) {
        CLEANUP(freep)
        char *form = option->argument ? string_format("%s=%s", option->name, option->argument)
                                      : string_copy(option->name);
        printf("  --%-16s %s\n", form, option->help);
    }
}

static bool fail_on_word(const char *word, const struct cli_option *options, size_t count, struct error *err)
{
    word += strspn(word, "-");
    CLEANUP(freep) char *name = string_format("%.*s", (int)strcspn(word, "="), word);
    const char *nearest = NULL;
    for (size_t i = 0; i < count; i++)
        name_keep_nearest(name, options[i].name, &nearest);
    if (nearest && strcmp(name, nearest) == 0)
        return fail(err, ERROR_CONFIG, "--%s %s; see --help", name,
                    strchr(word, '=') ? "takes no value" : "needs a value");
    return fail(err, ERROR_CONFIG, "unknown option --%s; did you mean --%s? See --help", name, nearest);
}

static bool take_all(const struct cli_option *options, size_t count, int argc, char **argv, struct error *err)
{
    CLEANUP(freep) struct option *known = allocate(count + 1, sizeof *known);
    for (size_t i = 0; i < count; i++)
        known[i] = (struct option){ .name = options[i].name, .has_arg = !options[i].flag };
    opterr = 0;
    for (int found, place = 0; (found = getopt_long(argc, argv, "", known, &place)) != -1;) {
        if (found != 0 && optopt)
            return fail(err, ERROR_CONFIG, "unknown option -%c; see --help", optopt);
        if (found != 0)
            return fail_on_word(argv[optind - 1], options, count, err);
        if (!take(&options[place], optarg, err))
            return false;
    }
    return true;
}

bool cli_parse(struct cli *cli, int argc, char **argv, struct error *err)
{
    bool verbose = false, help = false, version = false;
    const struct cli_option shared[] = {
        { "config", "FILE", "default: $FEEDD_CONFIG, else " FEEDD_CONFIG_PATH, .string = &cli->config_path },
        { "verbose", NULL, "log as on a terminal", .flag = &verbose },
        { "help", NULL, "print this", .flag = &help },
        { "version", NULL, "print the version", .flag = &version },
    };
    size_t count = cli->option_count + COUNT_OF(shared);
    CLEANUP(freep) struct cli_option *options = allocate(count, sizeof *options);
    memcpy(options, cli->options, cli->option_count * sizeof *options);
    memcpy(options + cli->option_count, shared, sizeof shared);
    if (!take_all(options, count, argc, argv, err))
        return false;
    if (help)
        print_help(cli->usage, options, count);
    else if (version)
        printf("%s %s\n", program_invocation_short_name, FEEDD_VERSION);
    if (help || version)
        exit(cli_finish(EXIT_OK));
    if (verbose)
        log_be_verbose();
    cli->operands = argv + optind;
    cli->operand_count = (size_t)(argc - optind);
    for (size_t i = 0; cli->operands_extend && i < cli->operand_count; i++) {
        if (!cli->operands_extend->count)
            return fail(err, ERROR_CONFIG, "unexpected \"%s\"; did you mean --resource=%s? See --help",
                        cli_show(cli->operands[i]), cli_show(cli->operands[i]));
        strings_intern(cli->operands_extend, cli->operands[i]);
    }
    return true;
}

int cli_finish(enum exit_status status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)status;
    if (errno != EPIPE)
        log_error("cannot write to standard output: %s", strerror(errno));
    return status == EXIT_CONFIG ? EXIT_CONFIG : EXIT_FAILED;
}

const char *cli_show(const char *operand)
{
    return strpbrk(operand, ":/?@") ? "..." : operand;
}
