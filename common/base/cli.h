/*
 * Parses command lines. A program lists its options in one table, which drives both parsing and --help. Every
 * failure is an ERROR_CONFIG.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

/* `argument` names the value in --help. Set exactly one of the four pointers; it receives the value. */
struct cli_option {
    const char *name, *argument, *help;
    bool *flag;
    const char **string;
    struct strings *list; /* may be repeated, and takes commas */
    uint64_t *number;
};

struct cli {
    const char *usage; /* what --help prints above the options */
    const struct cli_option *options;
    size_t option_count;
    /*
     * The `list` of one option, or NULL. If set, operands are added to it, so that "--resource a b" works;
     * operands are then an error unless that option was given.
     */
    struct strings *operands_extend;
    /* Filled by cli_parse; they point into argv. */
    const char *config_path;
    char **operands;
    size_t operand_count;
};

/* Also takes --config, --verbose, --help and --version. The last two print and end the process. */
MUST_CHECK bool cli_parse(struct cli *cli, int argc, char **argv, struct error *err);

/* Reads a whole number from 0 to INT64_MAX. `what` names the option or command in the message. */
MUST_CHECK bool cli_number(const char *what, const char *text, uint64_t *number, struct error *err);

/* Flushes standard output and gives the status for main to return: a failure if output was lost. */
int cli_finish(enum exit_status status);

/* Makes an operand safe to quote in a message: one that may be a URL with a password becomes "...". */
const char *cli_show(const char *operand);
