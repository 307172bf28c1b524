/* A step of `each` at work: it reads the row in hand, and writes its own fields for each member. */
#pragma once

#include "common/base/buffer.h"
#include "common/config/each.h"
#include "common/read/feed.h"

#define POSITION_PATH "#position"

/* The feed's fields, then those of each stage. */
struct wide_row {
    struct feed_header header; /* as the sink had it */
    struct strings names;      /* "" where a later stage has taken the name */
    enum feed_shape *shapes;
    struct text *values;
    bool *is_number;
    uint64_t line;
    bool is_xml;
    char problem[PROBLEM_BYTES]; /* or empty */
};

/* A field that a stage writes. */
struct outlet {
    const char *name;
    size_t place, lane; /* in the row, and among the step's `as` */
    const char *path;   /* within the member; "" for the member itself; once open, NULL for its position */
    bool is_missing;    /* only the data can tell whether it exists, and so far no member has had it */
    struct buffer rendered;
};

struct stage {
    const struct each_step *step;
    const struct stage_kind *kind;
    size_t *sources, source_count; /* places in the row */
    struct outlet *outlets;
    size_t outlet_count;
    size_t first_place; /* of all that it writes */
    bool had_members;
    void *state; /* the kind's */
};

enum offer { OFFER_NO, OFFER_YES, OFFER_IF_FOUND };

struct stage_kind {
    /* Whether members have this path, other than "" and the position. */
    enum offer (*offers)(const struct each_step *step, const char *path);
    /* Once the shapes of its own fields are known: asks for those of its sources, and sets up `state`. */
    bool (*open)(struct stage *stage, struct wide_row *row, struct error *err);
    /* Counts the members of the row in hand, empty ones too. It may reject the row. False fails the run. */
    bool (*begin)(struct stage *stage, struct wide_row *row, size_t *count, struct error *err);
    /* Writes the fields of each member in turn, and may reject it. False if it is empty. */
    bool (*take)(struct stage *stage, struct wide_row *row, size_t index);
    void (*close)(struct stage *stage);
};

extern const struct stage_kind list_stage, split_stage, ancestors_stage, family_stage;

#define EACH_OUTLET(outlet, stage)                                                                    \
    for (struct outlet *outlet = (stage)->outlets; outlet < (stage)->outlets + (stage)->outlet_count; \
         outlet++)

/* Finds its sources, and adds to the row's names those of its fields that are `wanted`, which it borrows. */
MUST_CHECK bool stage_lay_out(struct stage *stage, const struct each_step *step, struct wide_row *row,
                              const struct strings *wanted, struct error *err);
MUST_CHECK bool stage_open(struct stage *stage, struct wide_row *row, struct error *err);
bool stage_take(struct stage *stage, struct wide_row *row, size_t index);
void stage_free(struct stage *stage);

/* Brings a lane's count into `count`. Lists in parallel must be equally long, unless one is empty. */
void stage_align(const struct stage *stage, struct wide_row *row, size_t lane, size_t members, size_t *count);

/* What follows `as` in a field's name: "" or a path. NULL if it is another's field. */
const char *path_within(const char *name, const char *as);

MUST_CHECK bool row_want(struct wide_row *row, size_t place, enum feed_shape shape, struct error *err);

/* Finds the members among the row's names, and adds a field for each pattern. */
MUST_CHECK bool family_lay_out(struct stage *stage, struct wide_row *row, struct error *err);
bool family_has(const struct each_step *step, const char *name);
