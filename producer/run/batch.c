#include "producer/run/batch.h"

#include "common/base/handoff.h"
#include "common/ledger/run.h"
#include "common/ledger/schema.h"
#include "common/read/share.h"

#include <sys/param.h>

enum stage { WAITING, STARTING, STARTED };

struct batch {
    const struct config *config;
    const struct import_options *options;
    uint64_t token;
    struct order order;
    struct import *imports; /* in the order's sequence */
    size_t *places;         /* of each of its nodes among them */
    enum stage *stages;
    size_t count;
    struct feed_share *share;
    char *strangers;
    pthread_mutex_t mutex, numbering;
    pthread_cond_t changed;
};

static size_t place_of_parent(const struct batch *batch, size_t child, size_t parent)
{
    return batch->places[batch->imports[child].node->parents[parent] - batch->order.nodes];
}

/*
 * Parents are numbered first, and so are earlier resources on the same table, so that the last one wins. Runs
 * that a run's removals wait for must be in the ledger with it.
 */
static void choose_to_number(const struct batch *batch, size_t place, bool *chosen)
{
    const struct import *import = &batch->imports[place];
    if (chosen[place] || import->has_number || !import_has_feed(import, &(struct error){ 0 }))
        return;
    chosen[place] = true;
    for (size_t i = 0; i < import->node->parent_count; i++)
        choose_to_number(batch, place_of_parent(batch, place, i), chosen);
    for (size_t i = 0; i < batch->count; i++) {
        const struct import *other = &batch->imports[i];
        if (chosen[i] || other->has_number)
            continue;
        bool is_awaited_child = import->node->deletes_last && node_has_parent(other->node, import->node) &&
                                !import->resource->instance == !other->resource->instance;
        bool is_sibling = (import->node->awaits_siblings ||
                           (i < place && resources_overlap(import->resource, other->resource))) &&
                          nodes_share_table(import->node, other->node);
        if (is_awaited_child || is_sibling)
            choose_to_number(batch, i, chosen);
    }
}

static bool number_chosen(struct batch *batch, struct db *db, const bool *chosen, struct error *err)
{
    bool numbered = runs_begin_starting(
        db, batch->token, batch->options->batch ? LEASE_DURABLE : batch->config->broker.heartbeat_ms, err);
    for (size_t i = 0; i < batch->count && numbered; i++)
        numbered = !chosen[i] || import_number_run(&batch->imports[i], db, !batch->options->batch, err);
    numbered = numbered && db_commit(db, err);
    db_rollback(db);
    for (size_t i = 0; i < batch->count; i++) {
        if (chosen[i] && numbered)
            batch->imports[i].has_number = true;
        else if (chosen[i])
            batch->imports[i].run.number = 0;
    }
    return numbered;
}

static struct retry patience(const struct batch *batch, struct db *db)
{
    struct retry retry = { .limit_ms = batch->config->give_up_ms, .waiter.tick = stop_tick };
    db_set_waiter(db, retry.waiter);
    return retry;
}

/* A run gets its number just before its feed is read, since from then on later runs wait for it. */
static bool number(struct batch *batch, size_t place, struct db *db, struct error *err)
{
    struct retry retry = patience(batch, db);
    for (;;) {
        CLEANUP(freep) bool *chosen = allocate(batch->count, sizeof *chosen);
        pthread_mutex_lock(&batch->numbering);
        choose_to_number(batch, place, chosen);
        bool numbered = !chosen[place] || number_chosen(batch, db, chosen, err);
        pthread_mutex_unlock(&batch->numbering);
        if (numbered || !retry_after(&retry, err))
            return numbered;
    }
}

/* The ledger fails the children of a failed run, but a parent may have failed before it had a run. */
static bool check_parents(const struct batch *batch, size_t place, struct error *err)
{
    for (size_t i = 0; i < batch->imports[place].node->parent_count; i++) {
        const struct import *parent = &batch->imports[place_of_parent(batch, place, i)];
        if (parent->failed_to_start)
            return fail(err, ERROR_FAILED, "it comes after %s, which failed; mend that, and run both again",
                        parent->resource->name);
    }
    return true;
}

static void start(struct batch *batch, size_t place, struct db *db)
{
    struct import *import = &batch->imports[place];
    struct error *err = &import->failure;
    import->failed = !import_has_feed(import, err) ||
                     (!batch->options->dry_run && !(number(batch, place, db, err) &&
                                                    (import->is_done || check_parents(batch, place, err))));
    import_start(import, db);
    import->failed_to_start = import->failed;
}

static bool all_instances_have_started(const struct batch *batch, const char *name)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->stages[i] != STARTED && strcmp(batch->imports[i].resource->name, name) == 0)
            return false;
    return true;
}

/*
 * A child's scan depends on what its parents have planned. A successor on the same table waits for its
 * parent's removals, and must not take the thread from the instances that those wait for.
 */
static bool may_start(const struct batch *batch, size_t place)
{
    const struct node *node = batch->imports[place].node;
    for (size_t i = 0; i < node->parent_count; i++) {
        const struct node *parent = node->parents[i];
        if (batch->stages[place_of_parent(batch, place, i)] != STARTED ||
            (parent->awaits_siblings && nodes_share_table(node, parent) &&
             !all_instances_have_started(batch, parent->resource->name)))
            return false;
    }
    return true;
}

/* Runs with numbers start first, lowest first, or every thread could end up waiting for one that has no
 * thread. */
static int64_t turn_of(const struct import *import)
{
    return import->has_number ? import->run.number : INT64_MAX;
}

/* NOT_FOUND once none is left. Call with the mutex held. */
static size_t await_next(struct batch *batch)
{
    for (;; pthread_cond_wait(&batch->changed, &batch->mutex)) {
        bool any_waits = false;
        size_t next = NOT_FOUND;
        for (size_t i = 0; i < batch->count; i++) {
            if (batch->stages[i] != WAITING)
                continue;
            any_waits = true;
            if (may_start(batch, i) &&
                (next == NOT_FOUND || turn_of(&batch->imports[i]) < turn_of(&batch->imports[next])))
                next = i;
        }
        if (next != NOT_FOUND || !any_waits)
            return next;
    }
}

static void start_imports(struct batch *batch, struct db *db)
{
    pthread_mutex_lock(&batch->mutex);
    for (size_t next; (next = await_next(batch)) != NOT_FOUND;) {
        batch->stages[next] = STARTING;
        pthread_mutex_unlock(&batch->mutex);
        start(batch, next, db);
        pthread_mutex_lock(&batch->mutex);
        batch->stages[next] = STARTED;
        pthread_cond_broadcast(&batch->changed);
    }
    pthread_mutex_unlock(&batch->mutex);
}

static struct db *new_db(const struct config *config)
{
    return db_new(config->database, config->broker.heartbeat_ms, (struct waiter){ 0 });
}

static void *run_reader(void *context)
{
    struct batch *batch = context;
    CLEANUP(db_freep) struct db *db = new_db(batch->config);
    start_imports(batch, db);
    return NULL;
}

static void await_started(struct batch *batch, size_t place)
{
    pthread_mutex_lock(&batch->mutex);
    while (batch->stages[place] != STARTED)
        pthread_cond_wait(&batch->changed, &batch->mutex);
    pthread_mutex_unlock(&batch->mutex);
}

/* The lease keeps all of the batch's runs alive, so it also ends those that were given up in an outage. */
static void watch_runs(void *context, struct db *db, const PGresult *ended)
{
    struct batch *batch = context;
    for (struct import *import = batch->imports; import < batch->imports + batch->count; import++) {
        for (int i = 0; i < PQntuples(ended) && import->has_number && !import->lost; i++)
            import->lost = db_int(ended, i, "id") == import->run.number;
        if (import->unreachable && !import->lost && !import->published)
            import->lost = run_end(db, import->run.number, "failed", import->failure.message, NULL,
                                   &(struct error){ 0 });
    }
}

static bool find_order(struct batch *batch, const struct selection *selection, struct db *db,
                       struct error *err)
{
    for (struct retry retry = patience(batch, db);;) {
        free(TAKE(batch->strangers));
        if ((batch->options->dry_run ||
             (schema_migrate(db, err) && runs_expire(db, err) &&
              (batch->strangers = runs_find_strangers(db, &batch->config->resources, err)))) &&
            order_build(&batch->order, db, selection, err))
            return true;
        if (!retry_after(&retry, err))
            return false;
    }
}

/* If there is no order, each import fails with the reason. */
static bool prepare(struct batch *batch, const struct selection *selection, struct db *db, struct error *err)
{
    bool is_ordered = find_order(batch, selection, db, err);
    arc4random_buf(&batch->token, sizeof batch->token);
    batch->token = batch->options->batch ?: batch->token;
    for (size_t i = 0; i < batch->count; i++) {
        struct import *import = &batch->imports[i];
        const struct node *node = is_ordered ? batch->order.sorted[i] : NULL;
        *import = (struct import){ batch->config,
                                   node ? node->resource : selection->items[i],
                                   node,
                                   batch->token,
                                   .options = batch->options,
                                   .share = batch->share,
                                   .strangers = batch->strangers };
        arc4random_buf(&import->run.token, sizeof import->run.token);
        import_expect(import);
        if (node)
            batch->places[node - batch->order.nodes] = i;
    }
    return is_ordered;
}

static void fail_all(struct batch *batch, struct db *db, const struct error *cause)
{
    for (size_t i = 0; i < batch->count; i++) {
        batch->imports[i].failed = true;
        batch->imports[i].failure = *cause;
        import_start(&batch->imports[i], db);
        batch->stages[i] = STARTED;
    }
}

static void batch_free(struct batch *batch)
{
    order_free(&batch->order);
    feed_share_free(batch->share);
    free(batch->strangers);
    free(batch->imports);
    free(batch->places);
    free(batch->stages);
}

static enum exit_status worse(enum exit_status one, enum exit_status other)
{
    static const int badness[] = {
        [EXIT_OK] = 0, [EXIT_REJECTS] = 1, [EXIT_HELD] = 2, [EXIT_FAILED] = 3, [EXIT_CONFIG] = 4
    };
    return badness[other] > badness[one] ? other : one;
}

enum exit_status import_all(const struct config *config, const struct selection *selection,
                            const struct import_options *options,
                            void (*report)(const struct import *, void *), void *context)
{
    size_t count = selection->count;
    CLEANUP(batch_free)
    struct batch batch = { config,
                           options,
                           .imports = allocate(count, sizeof(struct import)),
                           .places = allocate(count, sizeof(size_t)),
                           .stages = allocate(count, sizeof(enum stage)),
                           .count = count,
                           .share = feed_share_new(),
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .numbering = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER };
    CLEANUP(db_freep) struct db *db = new_db(config);
    struct error err;
    bool is_prepared = prepare(&batch, selection, db, &err);
    CLEANUP(lease_stopp)
    struct lease *lease =
        is_prepared && !options->dry_run ? lease_start(config, batch.token, watch_runs, &batch, &err) : NULL;
    if (!is_prepared || (!options->dry_run && !lease))
        fail_all(&batch, db, &err);
    /* A single feed needs neither another thread nor another connection. */
    size_t wanted = count > 1 ? MIN(options->parallel, count) : 0, readers = 0;
    CLEANUP(freep) pthread_t *threads = allocate(wanted, sizeof *threads);
    while (readers < wanted && thread_start(&threads[readers], run_reader, &batch, &(struct error){ 0 }))
        readers++;
    if (!readers)
        start_imports(&batch, db);
    enum exit_status status = EXIT_OK;
    for (size_t i = 0; i < count; i++) {
        await_started(&batch, i);
        import_finish(&batch.imports[i], db);
        report(&batch.imports[i], context);
        status = worse(status, import_status(&batch.imports[i]));
        import_free(&batch.imports[i]);
    }
    while (readers)
        pthread_join(threads[--readers], NULL);
    return status;
}

bool batch_number_runs(const struct config *config, const struct selection *selection,
                       const struct import_options *options, struct db *db, struct error *err)
{
    CLEANUP(order_free) struct order order = { 0 };
    PIECE strangers = runs_find_strangers(db, &config->resources, err);
    if (!strangers || !order_build(&order, db, selection, err) ||
        !runs_begin_starting(db, options->batch, LEASE_DURABLE, err))
        return false;
    for (size_t i = 0; i < order.count; i++) {
        struct import import = { config,         order.sorted[i]->resource, order.sorted[i],
                                 options->batch, .options = options,        .strangers = strangers };
        arc4random_buf(&import.run.token, sizeof import.run.token);
        if (!import_number_run(&import, db, true, err))
            return false;
    }
    return true;
}
