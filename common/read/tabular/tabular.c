#include "common/read/tabular/tabular.h"

#include "common/read/tabular/header_row.h"

static char *name_in(struct text cell)
{
    return string_format("%.*s", (int)text_valid_length(cell), cell.data);
}

void tabular_take_header(struct tabular *tabular, const struct tabular_row *row)
{
    for (size_t i = 0, count = row_used_count(row); i < count; i++)
        *APPEND(tabular->names.items, tabular->names.count) = name_in(row->cells[i]);
    strays_start(&tabular->strays, &tabular->names, tabular->settings->totals);
}

void tabular_name_by_settings(struct tabular *tabular, size_t width)
{
    const struct strings *given = &tabular->settings->header.names;
    for (size_t i = 0; i < (given->count ?: width); i++)
        *APPEND(tabular->names.items, tabular->names.count) =
            given->count ? string_copy(given->items[i]) : string_format("#%zu", i + 1);
    strays_start(&tabular->strays, &tabular->names, tabular->settings->totals);
}

static bool has_name(const struct strings *names, size_t place)
{
    return place < names->count && *names->items[place];
}

static bool is_filled(const struct tabular_row *row, size_t place)
{
    return place < row->count && row->cells[place].length;
}

/*
 * A group is a name with nameless columns to its right. The row continues the header if it fills only such
 * groups, each from its start and at least two wide. To keep a record from passing, it may have no number
 * and nothing in the first column.
 */
bool tabular_continues_header(const struct tabular *tabular, const struct tabular_row *row)
{
    const struct strings *names = &tabular->names;
    size_t first = 0, filled = 0;
    while (first < names->count && !has_name(names, first))
        first++;
    for (size_t i = 0; i < row->count; i++) {
        if (!is_filled(row, i))
            continue;
        bool is_in_group =
            has_name(names, i) ? !has_name(names, i + 1) && is_filled(row, i + 1) : is_filled(row, i - 1);
        if (i <= first || !is_in_group || looks_like_number(row->cells[i]))
            return false;
        filled += has_name(names, i);
    }
    return filled && !row->problem;
}

/* `own` is the name right above `cell`, which may be empty, and `group` the nearest one to its left. */
static char *choose_name(const char *own, const char *group, struct text cell, const struct feed_sink *sink)
{
    CLEANUP(freep) char *lower = name_in(cell);
    CLEANUP(freep) char *both = string_format("%.255s%s%s", group, *group ? " " : "", lower);
    if (!sink->expects || sink->expects(sink->context, both))
        return TAKE(both);
    if (*own && sink->expects(sink->context, own))
        return string_copy(own);
    return sink->expects(sink->context, lower) ? TAKE(lower) : TAKE(both);
}

void tabular_join_header(struct tabular *tabular, const struct tabular_row *row)
{
    struct strings *names = &tabular->names;
    CLEANUP(freep) char *group = string_copy("");
    for (size_t i = 0, count = row_used_count(row); i < count; i++) {
        if (i == names->count)
            strings_add(names, "");
        if (has_name(names, i)) {
            free(group);
            group = string_copy(names->items[i]);
        }
        if (!is_filled(row, i))
            continue;
        char *name = choose_name(names->items[i], group, row->cells[i], tabular->sink);
        free(names->items[i]);
        names->items[i] = name;
    }
}

void tabular_add_unnamed(struct tabular *tabular, size_t width)
{
    const struct feed_sink *sink = tabular->sink;
    for (; width > tabular->names.count && sink->expects; width--) {
        CLEANUP(freep) char *place = string_format("#%zu", width);
        if (sink->expects(sink->context, place))
            break;
    }
    while (tabular->names.count < width)
        strings_add(&tabular->names, "");
}

bool tabular_send_header(struct tabular *tabular, struct feed_header header, struct error *err)
{
    header.names = (const char *const *)tabular->names.items;
    header.count = tabular->names.count;
    header.shapes = tabular->shapes = allocate(header.count, sizeof *header.shapes);
    return tabular->sink->header(tabular->sink->context, &header, err);
}

void tabular_free(struct tabular *tabular)
{
    strings_free(&tabular->names);
    strays_free(&tabular->strays);
    free(tabular->shapes);
}
