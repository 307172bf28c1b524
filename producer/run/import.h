/*
 * One run of one resource, from its source to its summary. The caller fills in the first members and then
 * calls import_number_run (unless it is a dry run), import_start, import_finish and import_free, from one
 * thread at a time. A failure is kept in the import, and the later calls are still made.
 */
#pragma once

#include "common/map/order.h"
#include "producer/deliver/dry_run.h"

#include <stdatomic.h>

struct import_options {
    const char *file;
    /* The service's. */
    const char *label;  /* what to call the file */
    uint64_t batch;     /* its runs have their numbers, and outlive this process; or 0 */
    bool confines_urls; /* to the resource's allow_urls */
    uint64_t offset, limit, jobs, parallel;
    bool wait, direct, dry_run, partial;
};

struct import {
    const struct config *config;
    const struct resource *resource;
    const struct node *node;
    uint64_t batch;
    const struct import_options *options;
    struct feed_share *share; /* or NULL */
    const char *strangers;    /* see runs_find_strangers */

    /* The results. */
    struct summary summary;
    struct samples samples;
    bool failed, failed_to_start;
    struct error failure;
    /* Its own. */
    struct db *db; /* lent for a call */
    struct run_id run;
    struct plugins plugins;
    int64_t started_ms, delivered_ms;
    /* The lease's thread shares these three. */
    atomic_bool has_number;
    atomic_bool lost;        /* someone else has ended the run */
    atomic_bool unreachable; /* its failure could not be recorded, or its summary not be read */
    bool published, has_read;
    bool is_done; /* the service had delivered or ended it before a restart */
};

/* Call for each import that has a share, before any starts. */
void import_expect(const struct import *import);

/* Whether it has a feed to read. One that has not gets no run. */
MUST_CHECK bool import_has_feed(const struct import *import, struct error *err);

/* Without any secret. The caller frees it. */
char *import_source_name(const struct import *import);

/* Numbers its run, or takes up the one that it had, in the caller's transaction. */
MUST_CHECK bool import_number_run(struct import *import, struct db *db, bool is_new, struct error *err);

/* Plans the run and delivers its chunks; or, if it has `failed` already, only records that. */
void import_start(struct import *import, struct db *db);

/* Waits for the run's end if that is asked for, and fills in the summary. */
void import_finish(struct import *import, struct db *db);

/* Its summary and a dry run's samples. The caller frees it. */
char *import_json(const struct import *import);

/* What became of it, where that needs attention. */
void import_log(const struct import *import);

enum exit_status import_status(const struct import *import);
void import_free(struct import *import);
