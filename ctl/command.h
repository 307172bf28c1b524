/* feeddctl's commands. */
#pragma once

#include "common/apply/actions.h"

struct request {
    const struct config *config;
    struct db *db;
    int64_t run;     /* 0: none was given */
    char **operands; /* after the command */
    size_t operand_count;
    run_action *action; /* for act_on_run */
    const char *table;
    bool json, watch, sql;
    enum exit_status *status; /* EXIT_OK, unless a command that succeeds sets another */
};

typedef bool command(const struct request *request, struct error *err);

command show_status, show_rejects, show_resources, check_setup, migrate_schema, act_on_run, prune_runs,
    init_resource;
