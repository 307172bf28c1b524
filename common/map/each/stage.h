/*
 * A stage is one step of `each` at work. All stages share one wide row. A stage reads its source fields from
 * it, which may be an earlier stage's, and overwrites its own fields for each member in turn.
 *
 * The order of calls is stage_lay_out for all stages, then stage_open from the last to the first, then for
 * each row the kind's `begin` and a stage_take for each member. A bad value rejects the row through
 * `problem`; an error ends the run. A "place" is an index into the wide row.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/config/each.h"
#include "common/read/feed.h"

#define POSITION_PATH "#position"

/* The feed's fields, then those of each stage. */
struct wide_row {
    struct feed_header header; /* as the sink had it */
    struct strings names;      /* "" where a later stage has taken the name */
    enum feed_shape *shapes;   /* how each field is wanted; 0 if nobody reads it */
    struct text *values;
    bool *is_number;
    uint64_t line;
    bool is_xml;
    char problem[PROBLEM_BYTES]; /* why the row is rejected, or empty */
};

/* A field that a stage writes. */
struct stage_output {
    const char *name;
    size_t place;
    size_t as_index;  /* which name in the step's `as` it belongs to */
    const char *path; /* within the member; "" is the whole member; stage_open makes #position NULL */
    bool is_missing;  /* it is OFFER_IF_FOUND, and no member has had it yet */
    struct buffer rendered;
};

struct stage {
    const struct each_step *step;
    const struct stage_kind *kind;
    size_t *sources, source_count; /* places in the row */
    struct stage_output *outputs;
    size_t output_count;
    size_t first_place; /* its own fields start here */
    bool had_members;
    void *state; /* owned by the kind; stage_free frees it after `close` */
};

/* Whether the items that a step yields have a given field. With OFFER_IF_FOUND, only the data can tell. */
enum offer { OFFER_NO, OFFER_YES, OFFER_IF_FOUND };

/* A kind of step. `offers` and `close` may be NULL. */
struct stage_kind {
    /* Whether members have this path, other than "" and the position. */
    enum offer (*offers)(const struct each_step *step, const char *path);
    /*
     * Sets up `state`, and calls row_want for its sources. By now it is known which of its fields are read.
     */
    bool (*open)(struct stage *stage, struct wide_row *row, struct error *err);
    /* Counts the current row's members, empty ones too. It may reject the row. False fails the run. */
    bool (*begin)(struct stage *stage, struct wide_row *row, size_t *count, struct error *err);
    /*
     * Writes the fields of the next member, and may reject it. False if the member is empty and makes no row.
     */
    bool (*take)(struct stage *stage, struct wide_row *row, size_t index);
    void (*close)(struct stage *stage);
};

extern const struct stage_kind list_stage, split_stage, ancestors_stage, family_stage;

#define EACH_OUTPUT(output, stage)                                                                          \
    for (struct stage_output *output = (stage)->outputs; output < (stage)->outputs + (stage)->output_count; \
         output++)

/* Finds the stage's sources, and adds its `wanted` fields to the row's names. It borrows those names. */
MUST_CHECK bool stage_lay_out(struct stage *stage, const struct each_step *step, struct wide_row *row,
                              const struct strings *wanted, struct error *err);
MUST_CHECK bool stage_open(struct stage *stage, struct wide_row *row, struct error *err);
bool stage_take(struct stage *stage, struct wide_row *row, size_t index);
void stage_free(struct stage *stage);

/*
 * Takes `members`, the length of one of several lists in parallel, as `*count`. Rejects the row if an earlier
 * list had another length. Empty lists are exempt.
 */
void stage_align(const struct stage *stage, struct wide_row *row, size_t as_index, size_t members,
                 size_t *count);

/* The path in a field's name: "url" for "image/url" and "" for "image", if `as` is "image". Else NULL. */
const char *path_within(const char *name, const char *as);

/* Asks for a field in a shape. It is an ERROR_CONFIG if something else needs it in another shape. */
MUST_CHECK bool row_want(struct wide_row *row, size_t place, enum feed_shape shape, struct error *err);

/* For a family: finds the members among the row's names, and adds a field for each pattern. */
MUST_CHECK bool family_lay_out(struct stage *stage, struct wide_row *row, struct error *err);

/* Whether a field's name matches one of the step's family patterns. */
bool family_has(const struct each_step *step, const char *name);
