#include "producer/plan/plan.h"

#include "common/map/conventions.h"
#include "producer/plan/collisions.h"
#include "producer/plan/conflicts.h"
#include "producer/plan/merge.h"
#include "producer/plan/read.h"

static bool judge_again(void *plan, struct entry *entry, struct text encoded, struct error *err)
{
    (void)err;
    plan_judge(plan, entry, encoded);
    return true;
}

/* Converts the ambiguous records again once the conventions are settled; all records, if an assumption was
 * wrong. */
static bool settle_open_rows(struct plan *plan, bool point_is_usual, struct error *err)
{
    if (!conventions_settle(plan->converter, point_is_usual))
        for (size_t i = 0; i < plan->index.count; i++)
            plan->index.entries[i].state = ENTRY_OPEN;
    return plan_each(plan, STATE(ENTRY_OPEN), judge_again, plan, err);
}

static bool with_retries(bool (*stage)(struct plan *, struct error *), struct plan *plan, struct error *err)
{
    struct retry retry = plan->request.retry;
    while (!stage(plan, err))
        if (!retry_after(&retry, err))
            return false;
    return true;
}

static void count(struct plan *plan)
{
    int64_t in_state[ENTRY_STATES] = { 0 };
    for (size_t i = 0; i < plan->index.count; i++)
        in_state[plan->index.entries[i].state]++;
    plan->counts = (struct counts){
        .read = (int64_t)plan->index.count + plan->left_out,
        .unchanged = in_state[ENTRY_UNCHANGED],
        .superseded = in_state[ENTRY_SUPERSEDED],
        .skipped = in_state[ENTRY_SKIPPED] + plan->left_out,
        .rejected = in_state[ENTRY_REJECTED],
    };
    plan->to_send = plan->counts.read - counts_settled(&plan->counts);
}

bool plan_build(struct plan *plan, const struct plan_request *request, struct error *err)
{
    *plan = (struct plan){ .request = *request };
    arc4random_buf(&plan->seed, sizeof plan->seed);
    CLEANUP(scan_free) struct scan scan = { .plan = plan };
    bool point_is_usual = false;
    if (!plan_read_feed(plan, &scan, &point_is_usual, err) || !settle_open_rows(plan, point_is_usual, err))
        return false;
    index_build(&plan->index);
    scan_wait(&scan);
    if (!with_retries(collisions_supersede, plan, err) || !merge_repeats(plan, err) ||
        !conflicts_find(plan, err) || !scan_apply(&scan, err))
        return false;
    index_forget_keys(&plan->index);
    buffer_free(&plan->values); /* a huge row may have stretched it */
    count(plan);
    return request->is_dry_run || with_retries(collisions_contest, plan, err);
}

void plan_free(struct plan *plan)
{
    resolution_free(&plan->resolution);
    spool_free(&plan->records);
    index_free(&plan->index);
    missing_rows_free(&plan->missing_rows);
    strings_free(&plan->conflict_sample);
    buffer_free(&plan->values);
    plan->mapping = NULL;
    plan->converter = NULL;
    plan->left_out = 0;
}
