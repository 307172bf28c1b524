#include "producer/run/import.h"

#include "common/apply/apply.h"
#include "common/base/log.h"
#include "common/ledger/rejects.h"
#include "common/ledger/run.h"
#include "common/read/share.h"
#include "common/report/progress.h"

#include <sys/param.h>

enum { RECORD_FAILURE_MS = 3000, STORE_REJECTS_BYTES = 1 << 20, EXPIRE_EVERY_MS = 1000 };

static bool import_tick(void *context, struct error *err)
{
    const struct import *import = context;
    if (import->lost)
        return fail(err, ERROR_STOPPED, "the run was ended by someone else");
    /* Not ERROR_FAILED, which would be taken for the fault of whatever chunk is being applied. */
    if (clock_ms() - import->started_ms > import->resource->timeout_ms)
        return fail(err, ERROR_STOPPED, "timed out after %lld s (timeout)%s",
                    (long long)import->resource->timeout_ms / 1000,
                    import->published ? "; is a consumer running?" : "");
    return stop_tick(NULL, err);
}

static struct retry patience(struct import *import)
{
    return (struct retry){ .limit_ms = import->config->give_up_ms, .waiter = { import_tick, import } };
}

/* Runs a step that may be repeated, through any outage. */
static bool persist(bool (*step)(struct import *, void *, struct error *), struct import *import,
                    void *argument, struct error *err)
{
    for (struct retry retry = patience(import);;) {
        bool done = step(import, argument, err);
        db_rollback(import->db);
        if (done || !retry_after(&retry, err))
            return done;
    }
}

static struct feed_settings feed_of(const struct import *import)
{
    struct feed_settings feed = feed_with_file(&import->resource->feed, import->options->file);
    feed.share = import->share;
    feed.label = import->options->label;
    feed.allowed_urls = import->options->confines_urls ? &import->resource->allowed_urls : NULL;
    return feed;
}

void import_expect(const struct import *import)
{
    struct feed_settings feed = feed_of(import);
    feed_share_expect(import->share, &feed);
}

static void release_feed(struct import *import)
{
    struct feed_settings feed = feed_of(import);
    if (!import->has_read)
        feed_share_done(import->share, &feed);
    import->has_read = true;
}

bool import_has_feed(const struct import *import, struct error *err)
{
    struct feed_settings feed = feed_of(import);
    if (import->resource->unusable && !import->options->file)
        return fail(err, ERROR_CONFIG, "%s", import->resource->unusable);
    return feed.source || feed.command.count ||
           fail(err, ERROR_CONFIG, "there is no feed to read; set source or command, or pass --file");
}

char *import_source_name(const struct import *import)
{
    struct feed_settings feed = feed_of(import);
    return feed_source_name(&feed) ?: string_copy("none");
}

/* A run is recorded even if its table is missing, so that feeddctl status shows why it failed. */
bool import_number_run(struct import *import, struct db *db, bool is_new, struct error *err)
{
    CLEANUP(freep) char *source = import_source_name(import);
    const struct node *node = import->node;
    CLEANUP(strings_free) struct strings after = { 0 }, tables = { 0 };
    for (size_t i = 0; i < import->resource->after.count; i++)
        strings_add(&after, import->resource->after.items[i]);
    for (size_t i = 0; i < node->parent_count; i++)
        strings_intern(&after, node->parents[i]->resource->name);
    for (size_t i = 0; i < node->parent_tables.count; i++)
        if (strcmp(node->parent_tables.items[i], node->table->sql) != 0)
            strings_add(&tables, node->parent_tables.items[i]);
    struct run_start start = {
        .resource = import->resource,
        .batch = import->batch,
        .source = source,
        .target = node->table ? node->table->sql : NULL,
        .direct = import->options->direct,
        .strangers = import->strangers,
        .after = after,
        .parent_tables = tables,
        .owner = node->footprint.owner,
        .rewrites = import->resource->columns.count ? &node->footprint.columns : NULL,
        .deletes_last = node->deletes_last,
        .awaits_siblings = node->awaits_siblings,
        .has_successor = node->has_successor,
    };
    return is_new ? run_start(db, &start, &import->run, err)
                  : run_resume(db, &start, &import->run, &import->is_done, err);
}

struct storing {
    struct plan *plan;
    struct rejects rejects;
};

static bool store_reject(void *context, struct entry *entry, struct text encoded, struct error *err)
{
    (void)entry;
    struct storing *storing = context;
    const struct plan_request *request = &storing->plan->request;
    struct record record;
    struct fault fault;
    plan_convert(storing->plan, encoded, &record, &fault);
    rejects_add(&storing->rejects, request->db, request->run.number, record.ordinal, record.line, encoded,
                &fault);
    return storing->rejects.rows.length < STORE_REJECTS_BYTES ||
           rejects_store(&storing->rejects, request->db, err);
}

static bool record_plan(struct import *import, void *argument, struct error *err)
{
    struct plan *plan = argument;
    bool needed = false;
    if (!run_begin_plan(import->db, import->run, &needed, err))
        return false;
    struct storing storing = { .plan = plan };
    struct removals removals = { 0 };
    CLEANUP(strings_free) struct strings filled = { 0 }, rewrites = { 0 };
    EACH_MAPPED (mapped, plan->mapping) {
        if (!mapped->key)
            strings_add(&rewrites, mapped->column->name);
        if (mapped->input->field != NOT_FOUND && plan->resolution.places[mapped->input->field] != NOT_FOUND)
            strings_add(&filled, mapped->column->name);
    }
    struct run_plan stored = {
        .resource = plan->converter->settings,
        .fields = &plan->mapping->fields,
        .unmatched = &plan->resolution.unmatched,
        .rewrites = &rewrites,
        .filled = plan->is_whole && plan->counts.read ? &filled : NULL,
        .neighbours = plan->request.neighbours,
        .conflict_sample = &plan->conflict_sample,
        .removals = missing_rows_is_possible(plan) ? &removals : NULL,
        .counts = plan->counts,
        .sent = plan->to_send,
        .conflicts = plan->conflicts,
        .max_rejects = amount_of(import->resource->max_rejects, plan->counts.read),
        .may_insert = !plan->mapping->lacks_column,
        .has_same_constants = plan->removes && !plan->missing_rows.has_other_constants,
    };
    bool recorded = !needed || (plan_each(plan, STATE(ENTRY_REJECTED), store_reject, &storing, err) &&
                                rejects_store(&storing.rejects, import->db, err) &&
                                (!stored.removals || missing_rows_store(plan, &removals, err)) &&
                                run_commit_plan(import->db, import->run, &stored, err));
    rejects_free(&storing.rejects);
    return recorded;
}

static bool refresh(struct import *import, void *expire, struct error *err)
{
    return (!expire || runs_expire(import->db, err)) &&
           summary_load(import->db, import->run.number, &import->summary, err);
}

/* Under --direct there is no consumer to apply the deferred rows and the removals. */
static bool do_parked_jobs(struct import *import, void *unused, struct error *err)
{
    (void)unused;
    struct applier_settings settings = { import->db, import->config->max_attempts, &import->plugins,
                                         .retry = patience(import) };
    return apply_parked_jobs(&settings, import->run.number, err);
}

enum milestone { ITS_TURN, ITS_OWN_WORK /* all but removals that wait for other runs */, ITS_END };

static bool has_reached(const struct summary *summary, enum milestone milestone)
{
    if (summary->finished_at || milestone == ITS_END)
        return summary->finished_at;
    return milestone == ITS_TURN ? !summary->waiting_for || summary->is_written
                                 : summary->is_written && summary->waiting_for;
}

/* Polls the ledger, and draws the progress bar, until the run has got that far. */
static bool follow(struct import *import, enum milestone milestone, struct error *err)
{
    const struct summary *summary = &import->summary;
    int64_t since_ms = clock_ms(), expired_ms = since_ms, applied_before = -1;
    for (bool was_written = false;; was_written = summary->is_written) {
        bool expire = clock_ms() - expired_ms >= EXPIRE_EVERY_MS;
        expired_ms = expire ? clock_ms() : expired_ms;
        if ((import->options->direct && !persist(do_parked_jobs, import, NULL, err)) ||
            !persist(refresh, import, expire ? import : NULL, err))
            return false;
        if (has_reached(summary, milestone))
            return true;
        if (applied_before < 0 || was_written != summary->is_written) {
            applied_before = progress_done(summary);
            since_ms = clock_ms();
        }
        int64_t elapsed_ms = clock_ms() - since_ms;
        CLEANUP(freep)
        char *bar = progress_bar(summary, (double)(progress_done(summary) - applied_before) * 1000 /
                                              (double)MAX(elapsed_ms, 1));
        log_progress(bar);
        /* Often enough to add little to a short run, seldom enough to add nothing to a long one. */
        if (!wait_ms(MIN(5 + elapsed_ms / 50, 250), patience(import).waiter, err))
            return false;
    }
}

static bool record_published(struct import *import, void *chunks, struct error *err)
{
    return import->published = run_published(import->db, import->run, *(uint32_t *)chunks, err);
}

static bool deliver(struct import *import, struct plan *plan, struct error *err)
{
    bool direct = import->options->direct;
    if (!persist(record_plan, import, plan, err) ||
        !(direct ? follow(import, ITS_TURN, err) : persist(refresh, import, NULL, err)))
        return false;
    if (import->summary.finished_at)
        return true;
    uint32_t chunks = 0;
    struct sender *sender = direct
                                ? sender_direct(import->config, plan, import->options->jobs, &import->plugins)
                                : sender_broker(import->config, plan);
    bool sent = sender_send_plan(sender, plan, &chunks, err);
    sender_free(sender);
    return sent && (direct || persist(record_published, import, &chunks, err));
}

static bool check_rejects(struct import *import, void *unused, struct error *err)
{
    (void)unused;
    const struct counts *counts = &import->summary.counts;
    return !counts->rejected || run_check_rejects(import->db, import->resource, counts, err);
}

static bool dry_run(struct import *import, struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->resolution.unmatched.count; i++)
        strings_add(&import->summary.unmatched, plan->resolution.unmatched.items[i]);
    import->summary.conflicts = plan->conflicts;
    for (size_t i = 0; i < plan->conflict_sample.count; i++)
        strings_add(&import->summary.conflict_sample, plan->conflict_sample.items[i]);
    if (!dry_run_plan(plan, &import->summary, &import->samples, err))
        return false;
    return persist(check_rejects, import, NULL, err);
}

static bool run(struct import *import, struct error *err)
{
    const struct import_options *options = import->options;
    const struct table *table = import->node->table;
    if (!table)
        return fail(err, ERROR_CONFIG, "%s", import->node->refusal);
    if (options->direct && !options->dry_run && !plugins_try(&import->plugins, import->resource, err))
        return false;
    struct feed_settings feed = feed_of(import);
    CLEANUP(strings_free) struct strings neighbours = { 0 };
    footprint_neighbours(import->resource, &import->config->resources, &neighbours);
    struct plan_request request = {
        import->resource, &feed,           table,
        import->db,       import->run,     options->dry_run,
        options->offset,  options->limit,  options->partial || options->offset || options->limit,
        &neighbours,      patience(import)
    };
    CLEANUP(plan_free) struct plan plan;
    if (!plan_build(&plan, &request, err))
        return false;
    release_feed(import);
    CLEANUP(freep) char *unmatched = strings_join(&plan.resolution.unmatched);
    if (*unmatched)
        log_warning("%s: no column of %s takes these fields: %s; set columns to choose what is imported",
                    import->resource->name, table->sql, unmatched);
    return options->dry_run ? dry_run(import, &plan, err) : deliver(import, &plan, err);
}

static bool deadline_tick(void *deadline_ms, struct error *err)
{
    return clock_ms() < *(int64_t *)deadline_ms || fail(err, ERROR_STOPPED, "the database does not answer");
}

/* If the database is away, the lease ends the run instead. */
static void record_failure(struct import *import)
{
    struct error ignored;
    int64_t deadline_ms = clock_ms() + RECORD_FAILURE_MS;
    db_set_waiter(import->db, (struct waiter){ deadline_tick, &deadline_ms });
    /* A signal does not end a run that the broker has in full, or that the service will take up again. */
    bool lives_on = (import->published || import->options->batch) && stop_requested();
    if (lives_on)
        error_prefix(&import->failure, "it goes on, but is no longer waited for");
    import->unreachable =
        !(lives_on ||
          run_end(import->db, import->run.number, "failed", import->failure.message, NULL, &ignored)) ||
        !refresh(import, NULL, &ignored) || !summary_load_groups(import->db, &import->summary, &ignored);
    db_set_waiter(import->db, (struct waiter){ 0 });
}

void import_start(struct import *import, struct db *db)
{
    import->db = db;
    import->started_ms = clock_ms();
    import->plugins.config = import->config;
    log_about(import->run.number, 0);

    db_set_waiter(import->db, patience(import).waiter);
    if (!import->is_done)
        import->failed = import->failed || !run(import, &import->failure) ||
                         (import->options->direct && import->run.number &&
                          !follow(import, ITS_OWN_WORK, &import->failure));
    release_feed(import);
    if (import->failed && import->run.number && !import->is_done)
        record_failure(import);
    import->delivered_ms = clock_ms();
    log_about(0, 0);
}

static bool conclude(struct import *import, void *unused, struct error *err)
{
    (void)unused;
    return (import->summary.finished_at || refresh(import, NULL, err)) &&
           summary_load_groups(import->db, &import->summary, err) &&
           runs_prune(import->db, import->config->retention_ms, import->resource->name, &(int64_t){ 0 }, err);
}

/* For a run that the ledger does not have, or cannot be asked about. */
static void summarize_alone(struct import *import)
{
    struct summary *summary = &import->summary;
    summary->run = import->run.number;
    summary->seconds = (double)(clock_ms() - import->started_ms) / 1000;
    free(summary->resource);
    free(summary->status);
    free(summary->error);
    summary->resource = string_copy(import->resource->name);
    free(summary->instance);
    summary->instance = string_copy(import->resource->instance);
    summary->status = string_copy(import->failed ? "failed" : summary->hold ? "held" : "completed");
    summary->error = string_copy(import->failed ? import->failure.message : NULL);
}

void import_finish(struct import *import, struct db *db)
{
    import->db = db;
    /* The time since import_start went to other imports, so it does not count towards this one's timeout. */
    import->started_ms += clock_ms() - import->delivered_ms;
    db_set_waiter(import->db, patience(import).waiter);
    if (!import->failed && import->run.number) {
        import->failed = (import->options->wait && !import->summary.finished_at &&
                          !follow(import, ITS_END, &import->failure)) ||
                         !persist(conclude, import, NULL, &import->failure);
        if (import->failed)
            record_failure(import);
    }
    if (!import->run.number || import->unreachable)
        summarize_alone(import);
    /* It may have completed just as patience ran out. */
    import->failed =
        import->failed && !summary_is(&import->summary, "completed") && !summary_is(&import->summary, "held");
    log_progress("");
}

void import_free(struct import *import)
{
    summary_free(&import->summary);
    samples_free(&import->samples);
    plugins_free(&import->plugins);
}
