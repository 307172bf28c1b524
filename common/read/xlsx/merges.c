#include "common/read/xlsx/merges.h"

#include "common/base/buffer.h"

#include <inttypes.h>
#include <sys/param.h>

enum { MOST_RANGES = 4 << 20 };

struct open_range {
    struct range range;
    struct buffer value;
    bool is_number;
    uint8_t fault;
};

static bool on_open(void *context, const struct element *element, struct error *err)
{
    struct merges *merges = context;
    if (!is_named(element->name, "mergeCell"))
        return true;
    if (merges->count == MOST_RANGES)
        return fail(err, ERROR_FAILED, "the sheet has more than %d merged ranges; export the feed as CSV",
                    MOST_RANGES);
    struct text reference = element_attribute(element, "ref");
    return parse_range(reference, APPEND(merges->ranges, merges->count)) ||
           fail_as_corrupt(err, "it has the merged range \"%s\"", TEXT_SHOW(reference));
}

static int by_top(const void *one, const void *other)
{
    const struct range *a = one, *b = other;
    return (a->top > b->top) - (a->top < b->top);
}

bool merges_read(struct merges *merges, struct package *package, const char *path, struct error *err)
{
    static const struct part_handler handler = { on_open, .most_mebibytes = SHEET_MEBIBYTES };
    /* The sheet's bytes count against the allowance once, when its rows are read. */
    struct package searched = *package, parsed = *package;
    bool may_have_any;
    if (!part_search(&searched, path, "mergeCell", &may_have_any, err) ||
        (may_have_any && !part_read(&parsed, path, &handler, merges, err)))
        return false;
    if (merges->count)
        qsort(merges->ranges, merges->count, sizeof *merges->ranges, by_top);
    return true;
}

static void close_ranges_above(struct merges *merges, uint64_t line)
{
    size_t kept = 0;
    for (size_t i = 0; i < merges->open_count; i++) {
        if (merges->open[i].range.bottom < line)
            buffer_free(&merges->open[i].value);
        else
            merges->open[kept++] = merges->open[i];
    }
    merges->open_count = kept;
}

void merges_rewind(struct merges *merges)
{
    close_ranges_above(merges, UINT64_MAX);
    merges->next = 0;
}

void merges_free(struct merges *merges)
{
    merges_rewind(merges);
    free(merges->open);
    free(merges->ranges);
}

static bool check_size(size_t bytes, const struct sheet_row *row, struct error *err)
{
    return bytes <= FEED_MAX_RECORD_BYTES ||
           fail(err, ERROR_FAILED, "row %" PRIu64 " has more than %d MiB with its merged cells; shorten them",
                row->row.line, FEED_MAX_RECORD_BYTES >> 20);
}

static void open_range(struct merges *merges, struct range range, const struct sheet_row *row)
{
    struct open_range *open = APPEND(merges->open, merges->open_count);
    *open = (struct open_range){ .range = range };
    if (range.top != row->row.line)
        return;
    buffer_add_text(&open->value, row->row.cells[range.left]);
    open->is_number = row->is_number[range.left];
    open->fault = row->faults[range.left];
}

static void set_cell(struct sheet_row *row, size_t column, const struct open_range *from)
{
    row->row.cells[column] = buffer_text(&from->value);
    row->is_number[column] = from->is_number;
    row->faults[column] = from->fault;
    row->has_fault |= from->fault != CELL_SOUND;
    row->row.count = MAX(row->row.count, column + 1);
}

bool merges_enter_row(struct merges *merges, struct package *package, struct sheet_row *row,
                      struct error *err)
{
    uint64_t line = row->row.line;
    close_ranges_above(merges, line);
    for (; merges->next < merges->count && merges->ranges[merges->next].top <= line; merges->next++) {
        struct range range = merges->ranges[merges->next];
        if (range.bottom < line)
            continue;
        open_range(merges, range, row);
        if (!package_spend(package, merges->open[merges->open_count - 1].value.length, err))
            return false;
    }
    size_t bytes = 0, columns = 0;
    for (size_t i = 0; i < merges->open_count; i++) {
        struct range range = merges->open[i].range;
        bytes += merges->open[i].value.length;
        columns += range.right - range.left + 1U;
        if (columns > FEED_MAX_FIELDS)
            return fail_as_corrupt(err, "merged ranges overlap in row %" PRIu64, line);
        for (size_t at = range.left + (range.top == line); at <= range.right && at < row->row.count; at++)
            set_cell(row, at, &(struct open_range){ 0 });
    }
    return check_size(bytes, row, err) && package_spend(package, merges->open_count, err);
}

bool merges_fill_record(const struct merges *merges, struct package *package, struct sheet_row *row,
                        size_t width, struct error *err)
{
    if (!merges->open_count)
        return true;
    for (const struct open_range *open = merges->open; open < merges->open + merges->open_count; open++)
        for (size_t at = open->range.left; at <= open->range.right && at < width; at++)
            set_cell(row, at, open);
    size_t bytes = 0;
    for (size_t i = 0; i < row->row.count; i++)
        bytes += row->row.cells[i].length;
    return check_size(bytes, row, err) && package_spend(package, bytes, err);
}

void merges_fill_header(const struct merges *merges, struct sheet_row *row)
{
    for (size_t i = 0; i < merges->open_count; i++)
        set_cell(row, merges->open[i].range.left, &merges->open[i]);
}

size_t merges_count_from(const struct merges *merges, uint64_t line)
{
    size_t count = 0;
    for (size_t i = 0; i < merges->open_count; i++)
        count += merges->open[i].range.top <= line && merges->open[i].value.length;
    return count;
}
