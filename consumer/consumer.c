#include "consumer/consumer.h"

#include "common/apply/apply.h"
#include "common/base/log.h"
#include "common/ledger/schema.h"
#include "consumer/hand_back.h"
#include "consumer/orphans.h"
#include "consumer/watch.h"

#include <sys/param.h>

enum { CHUNK_PREFETCH = 2, EAGER_MS = 100, LAZY_MS = 1000 };

struct consumer {
    const struct config *config;
    const struct consumer_options *options;
    struct strings queues;      /* those of the options, and then any orphans */
    struct strings next_queues; /* set if it is to subscribe anew */
    struct db *db;
    struct subscription *subscription;
    struct applier *applier;
    struct watch watch;
    struct plugins plugins;
    struct pending pending;
    struct dead_letters dead_letters;
    struct delivery delivery;
    size_t queue; /* of the job in hand */
    bool migrated, subscribed, done;
    int64_t hand_back_due_ms; /* 0 unless it is in an outage */
    int64_t parked_due_ms, parked_pause_ms, watch_due_ms;
    uint64_t rows;
};

static bool may_go_on(const struct consumer *consumer, struct error *err)
{
    const struct consumer_options *options = consumer->options;
    return stop_tick(NULL, err) && (!options->is_outdated || !options->is_outdated(options->context) ||
                                    fail(err, ERROR_STOPPED, "reloading"));
}

/* While it works on a chunk. A signal must not cut that short. */
static bool working_tick(void *context, struct error *err)
{
    struct consumer *consumer = context;
    (void)err;
    subscription_keep_alive(consumer->subscription);
    return true;
}

static void hand_back(struct consumer *consumer)
{
    hand_back_chunks(consumer->subscription, &consumer->config->broker, &consumer->queues,
                     &consumer->delivery, (struct waiter){ working_tick, consumer });
}

/* During an outage. Most are short, so it holds on to its chunks for two heartbeats. */
static bool waiting_tick(void *context, struct error *err)
{
    struct consumer *consumer = context;
    watch_note_outage(&consumer->watch);
    if (clock_ms() > consumer->hand_back_due_ms) {
        if (consumer->hand_back_due_ms) {
            hand_back_queues(consumer->subscription, &consumer->pending);
            hand_back(consumer);
        }
        consumer->hand_back_due_ms = clock_ms() + 2 * consumer->config->broker.heartbeat_ms;
    }
    return working_tick(consumer, err) && may_go_on(consumer, err);
}

static bool idle_tick(void *context, struct error *err)
{
    return working_tick(context, err) && stop_tick(NULL, err);
}

static bool dead_letter(void *context, struct text body, const char *reason, struct error *err)
{
    struct consumer *consumer = context;
    return dead_letters_publish(&consumer->dead_letters, consumer->queues.items[consumer->queue],
                                &(struct dead_letter){ body, reason }, 1, err);
}

static struct retry patience(struct consumer *consumer)
{
    return (struct retry){ .limit_ms = consumer->options->until_empty ? consumer->config->give_up_ms : 0,
                           .waiter = { waiting_tick, consumer } };
}

/* A message that belongs to no run; `err` says why. */
static bool dead_letter_stray(struct consumer *consumer, struct text body, struct error *err)
{
    const char *queue = consumer->queues.items[consumer->queue];
    struct error reason = *err;
    struct retry retry = patience(consumer);
    retry.waiter.tick = idle_tick;
    if (!dead_letters_send(&consumer->dead_letters, queue, &(struct dead_letter){ body, reason.message }, 1,
                           retry, err))
        return false;
    log_error("a message in %s is dead-lettered: %s", queue, reason.message);
    return true;
}

static bool has_reached_limit(const struct consumer *consumer)
{
    return consumer->options->row_limit && consumer->rows >= consumer->options->row_limit;
}

static bool work(struct consumer *consumer, const struct job *job, struct error *err)
{
    db_set_waiter(consumer->db, (struct waiter){ working_tick, consumer });
    enum job_end end = applier_run(consumer->applier, job, err);
    db_set_waiter(consumer->db, (struct waiter){ idle_tick, consumer });
    if (end == JOB_APPLIED)
        consumer->rows += job->header.row_count;
    consumer->done = has_reached_limit(consumer);
    /* The job may have ended a run that parked jobs wait for. */
    consumer->parked_due_ms = consumer->parked_pause_ms = 0;
    return end == JOB_UNKNOWN ? dead_letter_stray(consumer, job->body, err) : end != JOB_ABANDONED;
}

static bool take_parked(struct consumer *consumer, bool *worked, struct error *err)
{
    if (clock_ms() < consumer->parked_due_ms)
        return true;
    CLEANUP(parked_free) struct parked parked = { 0 };
    bool well = job_take_parked(consumer->db, &consumer->queues, 0, &parked, err);
    if (well && parked.kind) {
        struct job job = job_from_parked(&parked);
        consumer->queue = parked.queue;
        *worked = well = work(consumer, &job, err);
    } else if (well) {
        /* Soon after its own work, another consumer's is likely to end a run too, so the pause grows slowly.
         */
        consumer->parked_pause_ms =
            MIN(consumer->parked_pause_ms * 3 / 2 + 2, consumer->watch.any_open ? EAGER_MS : LAZY_MS / 4);
        consumer->parked_due_ms = clock_ms() + consumer->parked_pause_ms;
    }
    return well;
}

static struct message_context context_for_messages(struct consumer *consumer)
{
    return (struct message_context){ consumer->config, consumer->db, &consumer->dead_letters,
                                     patience(consumer), &consumer->rows };
}

static bool take_parked_messages(struct consumer *consumer, struct error *err)
{
    db_set_waiter(consumer->db, (struct waiter){ working_tick, consumer });
    struct message_context context = context_for_messages(consumer);
    bool well = pending_catch_up(&consumer->pending, &context, err);
    db_set_waiter(consumer->db, (struct waiter){ idle_tick, consumer });
    consumer->done = has_reached_limit(consumer);
    return well;
}

/* Nothing unfinished may stay unacknowledged, or the ack of later messages would cover it. */
static bool let_go(struct consumer *consumer)
{
    hand_back(consumer);
    subscription_release(consumer->subscription);
    return false;
}

/* From the delivery in hand on. `*received` stays true if a chunk has come meanwhile and is now in hand. */
static bool take_messages(struct consumer *consumer, bool *received, struct error *err)
{
    struct pending *pending = &consumer->pending;
    while (*received && pending_takes(pending, &consumer->delivery)) {
        pending_add(pending, &consumer->delivery);
        *received = false;
        uint64_t limit = consumer->options->row_limit;
        if (!pending_is_due(pending) && !(limit && consumer->rows + pending->count >= limit) &&
            !subscription_next(consumer->subscription, MAX(pending->due_ms - clock_ms(), 0),
                               &consumer->delivery, received, err))
            return false;
    }
    db_set_waiter(consumer->db, (struct waiter){ working_tick, consumer });
    struct message_context context = context_for_messages(consumer);
    bool flushed = pending_flush(pending, &context, consumer->subscription,
                                 *received ? consumer->delivery.tag : UINT64_MAX, err);
    db_set_waiter(consumer->db, (struct waiter){ idle_tick, consumer });
    consumer->done = has_reached_limit(consumer);
    return flushed || let_go(consumer);
}

static bool take_delivery(struct consumer *consumer, bool *worked, struct error *err)
{
    struct delivery *delivery = &consumer->delivery;
    bool received = false;
    int64_t timeout_ms = *worked ? 0 : MIN(MAX(consumer->parked_due_ms - clock_ms(), 0), EAGER_MS);
    if (!subscription_next(consumer->subscription, timeout_ms, delivery, &received, err))
        return false;
    if (!consumer->subscribed)
        log_info("consuming %s%s", consumer->options->queues.items[0],
                 consumer->options->queues.count > 1 ? " and the other queues" : "");
    consumer->subscribed = true;
    if (received && pending_takes(&consumer->pending, delivery) &&
        !(*worked = take_messages(consumer, &received, err)))
        return false;
    if (!received)
        return true;
    struct job job = { .body = buffer_text(&delivery->body), .tried_before = delivery->redelivered };
    consumer->queue = delivery->queue;
    *worked = chunk_read_header(job.body, &job.header, err) ? work(consumer, &job, err)
                                                            : dead_letter_stray(consumer, job.body, err);
    if (*worked)
        subscription_ack(consumer->subscription, delivery);
    return *worked || let_go(consumer);
}

static bool look_for_orphans(struct consumer *consumer, struct error *err)
{
    struct strings *queues = &consumer->queues, *next = &consumer->next_queues;
    bool well = orphans_adopt(consumer->config, consumer->db, &consumer->options->queues, queues, next, err);
    if (!well || (next->count == queues->count && strings_has_all(queues, next)))
        strings_free(next);
    return well;
}

static bool keep_watch(struct consumer *consumer, bool idle, struct error *err)
{
    bool may_end = consumer->options->until_empty && idle;
    if (!idle || !consumer->watch.last_work_ms)
        consumer->watch.last_work_ms = clock_ms();
    if (!may_end && clock_ms() < consumer->watch_due_ms)
        return true;
    consumer->watch_due_ms = clock_ms() + LAZY_MS;
    if (!dead_letters_catch_up(&consumer->dead_letters, &consumer->queues, err) ||
        !watch_runs(&consumer->watch, err))
        return false;
    bool has_orphans = consumer->queues.count > consumer->options->queues.count;
    if ((consumer->watch.any_open || has_orphans) && !look_for_orphans(consumer, err))
        return false;
    return !may_end || consumer->next_queues.count || watch_is_empty(&consumer->watch, &consumer->done, err);
}

/* The database comes first in each turn, so that nothing is taken from the broker while it is away. */
static bool turn(struct consumer *consumer, struct error *err)
{
    bool worked = false;
    if (!consumer->migrated && !schema_migrate(consumer->db, err))
        return false;
    consumer->migrated = true;
    return take_parked_messages(consumer, err) && (consumer->done || take_parked(consumer, &worked, err)) &&
           (consumer->done || stop_requested() ||
            (take_delivery(consumer, &worked, err) &&
             (consumer->done || keep_watch(consumer, !worked, err))));
}

static bool loop(struct consumer *consumer, struct error *err)
{
    struct retry retry = patience(consumer);
    while (!consumer->done && !consumer->next_queues.count && may_go_on(consumer, err)) {
        if (turn(consumer, err)) {
            if (retry.first_failure_ms)
                log_info("back at work");
            retry = patience(consumer);
            consumer->hand_back_due_ms = 0;
            continue;
        }
        /* A daemon that has started well outlives a changed password or a restored database. */
        if (consumer->subscribed && !consumer->options->until_empty && err->kind != ERROR_STOPPED)
            err->kind = ERROR_TRANSIENT;
        consumer->migrated = false;
        if (!retry_after(&retry, err))
            break;
    }
    if (consumer->hand_back_due_ms || consumer->next_queues.count)
        hand_back(consumer);
    return consumer->done || consumer->next_queues.count || err->kind == ERROR_STOPPED;
}

bool consumer_check(const struct config *config, const struct selection *selection, struct error *err)
{
    CLEANUP(plugins_free) struct plugins plugins = { .config = config };
    CLEANUP(strings_free) struct strings json_queues = { 0 };
    for (size_t i = 0; i < selection->count; i++) {
        const struct resource *resource = selection->items[i];
        if (!plugins_try(&plugins, resource, err))
            return fail_at(err, "resource %s", resource->name);
        if (resource->accepts_json && strings_has(&json_queues, resource->queue))
            return fail(err, ERROR_CONFIG,
                        "two resources with accept_json share the queue %s; give each its own",
                        resource->queue);
        if (resource->accepts_json)
            strings_add(&json_queues, resource->queue);
    }
    return config_require_broker(config, err);
}

static void prepare_importers(struct consumer *consumer)
{
    const struct consumer_options *options = consumer->options;
    unsigned prefetch = options->prefetch ? (unsigned)options->prefetch : MESSAGE_PREFETCH;
    consumer->pending = (struct pending){ allocate(consumer->queues.count, sizeof(struct pending_queue)),
                                          consumer->queues.count, .most = MAX(prefetch / 2, 1) };
    for (size_t i = 0; i < options->selection.count; i++) {
        const struct resource *resource = options->selection.items[i];
        size_t queue = strings_find(&consumer->queues, resource->queue);
        if (!resource->accepts_json)
            continue;
        struct importer importer = { resource, .plugins = &consumer->plugins };
        consumer->pending.queues[queue] = (struct pending_queue){ importer, .backlog.importer = importer };
        subscription_set_prefetch(consumer->subscription, queue, prefetch);
    }
}

/* Until it ends, or its queues change. */
static bool consume_queues(struct consumer *consumer, struct error *err)
{
    const struct broker_settings *broker = &consumer->config->broker;
    const struct strings *queues = &consumer->queues;
    unsigned prefetch = (unsigned)consumer->options->prefetch ?: CHUNK_PREFETCH;
    consumer->subscription = subscription_new(broker, (const char *const *)queues->items, queues->count,
                                              prefetch, (struct waiter){ .tick = stop_tick });
    consumer->watch = (struct watch){ consumer->db, consumer->subscription, broker, queues,
                                      .last_outage_ms = consumer->watch.last_outage_ms };
    consumer->delivery = (struct delivery){ 0 };
    watch_init(&consumer->watch);
    prepare_importers(consumer);
    bool ended_well = loop(consumer, err);
    pending_free(&consumer->pending);
    watch_free(&consumer->watch);
    buffer_free(&consumer->delivery.body);
    subscription_free(TAKE(consumer->subscription));
    return ended_well;
}

bool consume(const struct config *config, const struct consumer_options *options, struct error *err)
{
    struct consumer consumer = { .config = config, .options = options, .plugins.config = config };
    CLEANUP(db_freep)
    struct db *db = consumer.db =
        db_new(config->database, config->broker.heartbeat_ms, (struct waiter){ idle_tick, &consumer });
    CLEANUP(applier_freep)
    struct applier *applier = consumer.applier = applier_new(&(struct applier_settings){
        db, config->max_attempts, &consumer.plugins, patience(&consumer), dead_letter, &consumer });
    consumer.dead_letters =
        (struct dead_letters){ &config->broker, db, .waiter = { working_tick, &consumer } };
    for (size_t i = 0; i < options->queues.count; i++)
        strings_add(&consumer.next_queues, options->queues.items[i]);
    bool ended_well;
    do {
        consumer.queues = consumer.next_queues;
        consumer.next_queues = (struct strings){ 0 };
        ended_well = consume_queues(&consumer, err);
        strings_free(&consumer.queues);
    } while (consumer.next_queues.count);
    plugins_free(&consumer.plugins);
    return ended_well;
}
