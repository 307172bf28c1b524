#include "producer/transport/lanes.h"

#include <sys/param.h>

enum {
    ROWS_PER_LANE = 1 << 16, /* so that a large feed's lanes hold 16 bytes for each row */
    FEWEST_LANES = 12,
    MOST_LANES = 128,
    FEWEST_ROWS = 1 << 15,
    SAMPLES_PER_LANE = 32,
    KEY_BYTES = 32,
};

/* The start of a key, in the order of its bytes, which is near enough to any collation's. */
struct place {
    char key[KEY_BYTES];
    uint32_t offset, length; /* of its record in the lane */
};

struct lane {
    struct buffer records, places;
    struct place first;
};

struct lanes {
    struct plan *plan;
    lanes_take *take;
    void *context;
    struct lane all[MOST_LANES];
    size_t count;
    struct buffer values;
    enum entry_state state;
    bool deals_in_turn; /* as the file is in key order already */
    size_t dealt;
};

static int by_key(const void *one, const void *other)
{
    return memcmp(one, other, KEY_BYTES);
}

static struct place place_of(struct lanes *lanes, struct text record)
{
    struct place place = { .length = (uint32_t)record.length };
    plan_convert_key(lanes->plan, record, &lanes->values);
    struct text values = buffer_text(&lanes->values);
    for (size_t used = 0; values.length && used < KEY_BYTES;) {
        struct text value = copy_take_value(&values);
        size_t length = MIN(value.length, KEY_BYTES - used);
        if (length)
            memcpy(place.key + used, value.data, length);
        used += length;
    }
    return place;
}

static bool draw_borders(struct lanes *lanes, struct error *err)
{
    const struct index *index = &lanes->plan->index;
    size_t wanted = lanes->count * SAMPLES_PER_LANE, count = 0, descents = 0;
    CLEANUP(freep) struct place *samples = allocate(wanted, sizeof *samples);
    CLEANUP(buffer_free) struct buffer record = { 0 };
    for (size_t at = 0; at < index->count && count < wanted; at++) {
        if (index->entries[at].state != lanes->state || at < count * (index->count / wanted))
            continue;
        if (!plan_read(lanes->plan, at, &record, err))
            return false;
        samples[count] = place_of(lanes, buffer_text(&record));
        descents += count && by_key(&samples[count - 1], &samples[count]) > 0;
        count++;
    }
    qsort(samples, count, sizeof *samples, by_key);
    for (size_t i = 1; i < lanes->count; i++)
        lanes->all[i].first = samples[i * count / lanes->count];
    lanes->deals_in_turn = descents <= count / SAMPLES_PER_LANE;
    return true;
}

bool lanes_open(struct lanes **lanes, struct plan *plan, enum entry_state state, lanes_take *take,
                void *context, struct error *err)
{
    size_t rows = 0;
    for (size_t i = 0; i < plan->index.count; i++)
        rows += plan->index.entries[i].state == state;
    const struct table *table = plan->mapping->table;
    if (rows < FEWEST_ROWS || plan->request.resource->writer || !plan->request.run.number ||
        table->refers_to_itself || table->has_before_trigger)
        return true;
    CLEANUP(lanes_freep) struct lanes *opened = allocate(1, sizeof *opened);
    *opened =
        (struct lanes){ plan, take, context,
                        .count = MIN(MAX(rows / ROWS_PER_LANE, FEWEST_LANES), MOST_LANES), .state = state };
    if (!draw_borders(opened, err))
        return false;
    *lanes = opened->deals_in_turn && state == ENTRY_NEW ? NULL : TAKE(opened);
    return true;
}

static bool empty_lane(struct lanes *lanes, struct lane *lane, struct error *err)
{
    struct place *places = (struct place *)lane->places.data;
    size_t count = lane->places.length / sizeof *places;
    if (!count)
        return true;
    if (!lanes->deals_in_turn)
        qsort(places, count, sizeof *places, by_key);
    CLEANUP(freep) struct text *records = allocate(count, sizeof *records);
    for (size_t i = 0; i < count; i++)
        records[i] = (struct text){ lane->records.data + places[i].offset, places[i].length };
    bool taken = lanes->take(lanes->context, records, count, err);
    lane->records.length = lane->places.length = 0;
    if (lane->records.capacity > 2UL * CHUNK_TARGET_BYTES)
        buffer_free(&lane->records);
    return taken;
}

bool lanes_add(struct lanes *lanes, struct text record, struct error *err)
{
    struct place place =
        lanes->deals_in_turn ? (struct place){ .length = (uint32_t)record.length } : place_of(lanes, record);
    struct lane *lane = &lanes->all[lanes->deals_in_turn ? lanes->dealt++ % lanes->count : 0];
    for (size_t left = lanes->deals_in_turn ? 0 : lanes->count; left > 1; left -= left / 2)
        lane += by_key(&lane[left / 2].first, &place) <= 0 ? left / 2 : 0;
    size_t rows = lane->places.length / sizeof place;
    if (plan_chunk_is_full(lanes->plan, rows, lane->records.length + rows + record.length) &&
        !empty_lane(lanes, lane, err))
        return false;
    place.offset = (uint32_t)lane->records.length;
    buffer_add(&lane->places, &place, sizeof place);
    buffer_add_text(&lane->records, record);
    return true;
}

bool lanes_flush(struct lanes *lanes, struct error *err)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (!empty_lane(lanes, &lanes->all[i], err))
            return false;
    return true;
}

void lanes_free(struct lanes *lanes)
{
    for (size_t i = 0; i < MOST_LANES; i++) {
        buffer_free(&lanes->all[i].records);
        buffer_free(&lanes->all[i].places);
    }
    buffer_free(&lanes->values);
    free(lanes);
}
