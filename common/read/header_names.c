#include "common/read/header_names.h"

#include "common/read/header_row.h"

#include <stdio.h>

static bool has_name(const struct strings *names, size_t place)
{
    return place < names->count && *names->items[place];
}

static bool is_filled(const struct row *row, size_t place)
{
    return place < row->count && row->cells[place].length;
}

/* A record must not pass for this, so the row may have no number, and nothing below an undivided name. */
bool continues_header(const struct strings *names, const struct row *row)
{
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

static char *choose_name(const char *own, const char *group, struct text cell, const struct feed_sink *sink)
{
    CLEANUP(freep) char *lower = string_format("%.*s", (int)text_valid_length(cell), cell.data);
    CLEANUP(freep) char *both = string_format("%.255s%s%s", group, *group ? " " : "", lower);
    if (!sink->expects || sink->expects(sink->context, both))
        return TAKE(both);
    if (*own && sink->expects(sink->context, own))
        return string_copy(own);
    return sink->expects(sink->context, lower) ? TAKE(lower) : TAKE(both);
}

void join_header_row(struct strings *names, const struct row *row, const struct feed_sink *sink)
{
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
        char *name = choose_name(names->items[i], group, row->cells[i], sink);
        free(names->items[i]);
        names->items[i] = name;
    }
}

void add_unnamed_columns(struct strings *names, size_t width, const struct feed_sink *sink)
{
    for (; width > names->count && sink->expects; width--) {
        char place[sizeof "#18446744073709551615"];
        snprintf(place, sizeof place, "#%zu", width);
        if (sink->expects(sink->context, place))
            break;
    }
    while (names->count < width)
        strings_add(names, "");
}
