#include "common/read/fill_down.h"

#include "common/read/scan.h"

void fill_down_open(struct fill_down *fill, const size_t *places, size_t count,
                    const struct feed_header *header)
{
    *fill = (struct fill_down){ places, count, header->count, allocate(header->count, sizeof *fill->all),
                                .first_row = allocate(count, sizeof *fill->first_row) };
    fill->is_left_alone = allocate(count, sizeof *fill->is_left_alone);
    for (size_t i = 0; i < count; i++) {
        fill->is_left_alone[i] = header->is_merged && header->is_merged[places[i]];
        if (!header->shapes[places[i]])
            header->shapes[places[i]] = FEED_SINGLE;
    }
}

/* A record continues the product if each of these fields is empty or repeats the first record's value. */
static bool continues(const struct fill_down *fill, const struct text *fields)
{
    for (size_t i = 0; i < fill->count; i++) {
        struct text text = text_trim(fields[fill->places[i]]);
        struct text first = text_trim(buffer_text(&fill->first_row[i]));
        if (text.length && !is_same_text(text, first))
            return false;
    }
    return true;
}

static void start_product(struct fill_down *fill, const struct feed_record *read)
{
    for (size_t i = 0; i < fill->count; i++) {
        fill->first_row[i].length = 0;
        buffer_add_text(&fill->first_row[i], read->fields[fill->places[i]]);
    }
    free(fill->inherited_problem);
    fill->inherited_problem =
        read->problem ? string_format("the row continues line %llu, which is broken; correct that one",
                                      (unsigned long long)read->line)
                      : NULL;
}

void fill_down_apply(struct fill_down *fill, struct feed_record *read)
{
    if (!fill->count)
        return;
    if (!continues(fill, read->fields)) {
        start_product(fill, read);
        return;
    }
    memcpy(fill->all, read->fields, fill->name_count * sizeof *fill->all);
    for (size_t i = 0; i < fill->count; i++)
        if (!fill->is_left_alone[i])
            fill->all[fill->places[i]] = buffer_text(&fill->first_row[i]);
    read->fields = fill->all;
    read->problem = read->problem ? read->problem : fill->inherited_problem;
}

void fill_down_free(struct fill_down *fill)
{
    for (size_t i = 0; i < fill->count; i++)
        buffer_free(&fill->first_row[i]);
    free(fill->first_row);
    free(fill->inherited_problem);
    free(fill->is_left_alone);
    free(fill->all);
}
