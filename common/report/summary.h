/*
 * What users are told of a run. A zeroed summary is ready for summary_load, which replaces what it has. It
 * owns all of its strings, until summary_free.
 */
#pragma once

#include "common/base/counts.h"
#include "common/base/json.h"
#include "common/base/list.h"
#include "common/ledger/losses.h"

struct reject_group {
    char *column, *reason, *example;
    int64_t count, first_line;
};

struct summary {
    int64_t run; /* 0: a dry run, or one that could not be recorded */
    char *resource, *instance, *status, *error, *source, *table, *started_at, *finished_at;
    double seconds;
    struct counts counts;
    int64_t sent, waiting_for, dead_chunks;
    char *dead_reason;
    struct strings unmatched;
    bool is_dry_run;   /* one that the service has stored */
    char *stored_json; /* all of such a run's summary, once it has ended */
    int64_t request;   /* the first run of its batch, where the service made one */
    bool is_written;   /* only its removals are left */
    int64_t missing, protected_rows;
    char *hold;
    struct losses losses;
    int64_t conflicts; /* superseded rows whose values differ from the winner's */
    struct strings conflict_sample;
    struct strings sample; /* of the keys that would go, or that are protected */
    struct reject_group *groups;
    size_t group_count;
};

enum { SUMMARY_MOST_GROUPS = 20 };

/* An unknown run is an ERROR_FAILED. Grouping the rejects is work, so it is asked for apart. */
MUST_CHECK bool summary_load(struct db *db, int64_t run, struct summary *summary, struct error *err);
MUST_CHECK bool summary_load_groups(struct db *db, struct summary *summary, struct error *err);
void summary_free(struct summary *summary);

/* Copies the group, or adds its count to a like one. Kinds beyond SUMMARY_MOST_GROUPS are left out. */
void summary_add_group(struct summary *summary, const struct reject_group *group);

bool summary_is(const struct summary *summary, const char *status);

/* These add members to an open JSON object. */
void counts_to_json(const struct counts *counts, bool is_complete, struct json *json);
void summary_to_json(const struct summary *summary, struct json *json);

/* "run 17 of product/acme". The caller frees it. */
char *summary_name(const struct summary *summary);

/* For people: a line, and one more for its error and for each group of rejects. */
void summary_print(const struct summary *summary, bool with_error);
