/* Time zones. Times are seconds since the start of 2000, as in PostgreSQL; offsets are seconds east. */
#pragma once

#include "common/base/error.h"

struct transition {
    int64_t at;
    int32_t offset; /* from then on */
};

/* A zeroed zone is UTC. One without transitions has a fixed offset. */
struct zone {
    int32_t first_offset;
    struct transition *transitions; /* in order */
    size_t count;
};

enum local_time { LOCAL_TIME_UNIQUE, LOCAL_TIME_SKIPPED, LOCAL_TIME_REPEATED };

/* `name` is an IANA name or an offset. Free the zone after a failure too. */
MUST_CHECK bool zone_load(struct zone *zone, const char *name, struct error *err);
void zone_free(struct zone *zone);

/* The offset in force at an instant in UTC. */
int32_t zone_offset_at(const struct zone *zone, int64_t instant);

/* The offset of a wall-clock time. Where that is not unique, it is the smaller one, as in PostgreSQL. */
enum local_time zone_offset_of_local(const struct zone *zone, int64_t local, int32_t *offset);
