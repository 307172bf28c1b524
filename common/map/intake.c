#include "common/map/intake.h"

#include "common/map/each/each.h"
#include "common/map/filter.h"

struct intake_state {
    const struct intake *intake;
    struct strings named, expected;
    struct record_filter filter;
};

static void intake_state_free(struct intake_state *state)
{
    filter_close(&state->filter);
    strings_free(&state->named);
    strings_free(&state->expected);
}

static bool expects(void *context, const char *name)
{
    CLEANUP(freep) char *folded = name_fold(name);
    return *folded && strings_has(&((struct intake_state *)context)->expected, folded);
}

static bool start(struct intake_state *state, struct feed_header header, struct error *err)
{
    const struct intake *intake = state->intake;
    header.is_message = intake->feed->is_message;
    filter_close(&state->filter);
    return intake->start(intake->context, &header, err) &&
           filter_open(&state->filter, intake->resource, intake->resolution, &header, err);
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    struct intake_state *state = context;
    if (!header->has_no_records)
        return start(state, *header, err);
    /* An empty list has no names, so it is taken to have just those that the resource needs. */
    CLEANUP(strings_free) struct strings names = { 0 };
    if (!resolve_ideal_names(state->intake->resource, state->intake->table, &names, err))
        return false;
    CLEANUP(freep) enum feed_shape *shapes = allocate(names.count, sizeof *shapes);
    return start(state,
                 (struct feed_header){ (const char *const *)names.items, names.count, .shapes = shapes,
                                       .format = header->format },
                 err);
}

static enum feed_next take_record(void *context, const struct feed_record *read, struct error *err)
{
    struct intake_state *state = context;
    struct record record;
    bool is_kept = filter_pass(&state->filter, read, &record);
    return state->intake->take(state->intake->context, &record, is_kept, err);
}

bool intake_read(const struct intake *intake, struct error *err)
{
    CLEANUP(intake_state_free) struct intake_state state = { .intake = intake };
    resolve_expected(intake->resource, intake->table, &state.named, &state.expected);
    bool takes_all = intake->feed->is_message && !state.expected.count;
    struct feed_sink sink = { &state,       takes_all ? NULL : expects,
                              &state.named, take_header,
                              take_record,  intake->waiter };
    if (!each_read(intake->resource, intake->feed, &sink, err) ||
        (intake->finish && !intake->finish(intake->context, err)))
        return false;
    if (state.filter.resolution)
        filter_add_evidence(&state.filter);
    return true;
}
