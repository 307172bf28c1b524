/* Command lines: one table drives parsing and --help. */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

/* Exactly one of the targets is set. */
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
    /* If set, words after that option join its list ("--resource a b"), and are an error without it. */
    struct strings *operands_extend;
    /* Filled by cli_parse. */
    const char *config_path;
    char **operands;
    size_t operand_count;
};

/* Adds --config, --verbose, --help and --version; the last two end the process. */
MUST_CHECK bool cli_parse(struct cli *cli, int argc, char **argv, struct error *err);

MUST_CHECK bool cli_number(const char *what, const char *text, uint64_t *number, struct error *err);

/* Flushes standard output; results that could not be written make the status a failure. */
int cli_finish(enum exit_status status);

/* An operand that was not expected, for a message. One that may be a URL with a secret is left out. */
const char *cli_show(const char *operand);
