/* Takes any bytes as a cell through the steps of `each` that the first byte chooses. */
#include "common/map/each/explosion.h"

#include <assert.h>
#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define NAMES "parts = \"/\"; names = [\"a\", \"b\"];"
#define PAIRS "split = \"c\"; by = \"|\"; as = \"m\"; parts = \",\"; pairs = \"=\";"

static const char *const steps[] = {
    "each = { list = \"c\"; as = \"m\"; };",
    "each = { list = [\"c\", \"d\"]; as = [\"m\", \"n\"]; };",
    "each = ({ list = \"c\"; as = \"m\"; }, { list = \"m/b\"; as = \"n\"; });",
    "each = ({ " PAIRS " }, { ancestors = \"m/b\"; by = \"/\"; as = \"n\"; });",
    "each = { split = [\"c\", \"d\"]; by = \"||\"; as = [\"m\", \"n\"]; " NAMES " };",
    "each = ({ family = \"*\"; as = \"m\"; }, { list = \"*\"; as = \"n\"; });",
};

struct seen {
    enum feed_shape shape;
    size_t name_count;
    uint64_t hash;
};

static bool want_members(void *context, const struct feed_header *header, struct error *err)
{
    (void)err;
    struct seen *seen = context;
    seen->name_count = header->count;
    for (size_t i = 0; i < header->count; i++)
        if (strchr("mn", header->names[i][0]) && strcmp(header->names[i], "m/b") != 0)
            header->shapes[i] = seen->shape;
    return true;
}

static enum feed_next check_row(void *context, const struct feed_record *record, struct error *err)
{
    (void)err;
    struct seen *seen = context;
    assert(!record->problem || text_valid_length(text_of(record->problem)) == strlen(record->problem));
    for (const struct text *field = record->fields; field < record->fields + seen->name_count; field++) {
        assert(field->data || !field->length);
        /* Touches every byte, for the sanitizer to judge. */
        seen->hash ^= XXH3_64bits(field->data, field->length);
    }
    return FEED_MORE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *wanted[] = { "m/a", "m/b", "m/a[2]", "m/a[b=1]/a", "m/#position", "n/a", "n/#parent" };
    if (size < 2)
        return 0;
    struct error err = { 0 };
    CLEANUP(resource_freep)
    struct resource *resource = resource_parse(steps[data[0] % COUNT_OF(steps)], &err);
    struct seen seen = { .shape = FEED_SINGLE + data[1] % 3 };
    struct feed_header header = { (const char *[]){ "c", "d" }, 2, (enum feed_shape[2]){ 0 },
                                  .format = data[1] & 128 ? "xml" : "csv" };
    CLEANUP(explosion_free)
    struct explosion explosion = { .sink = &(struct feed_sink){ &seen, .header = want_members,
                                                                .record = check_row } };
    if (!explosion_open(&explosion, resource, &(struct strings){ wanted, COUNT_OF(wanted) }, &header, &err))
        abort();
    /* Each half comes first once, so that a parser meets a cell after a faulty one. */
    size_t half = (size - 2) / 2;
    struct text one = { (const char *)data + 2, half }, other = { one.data + half, size - 2 - half };
    struct text cells[] = { one, other, one };
    for (size_t i = 0; i < 2 && !err.kind; i++)
        if (explosion_take(&explosion, &(struct feed_record){ 1, .fields = cells + i }, &err) == FEED_FAILED)
            assert(err.kind == ERROR_FAILED);
    return 0;
}
