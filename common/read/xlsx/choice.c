#include "common/read/xlsx/choice.h"

#include "common/read/tabular/header_row.h"
#include "common/read/xlsx/sheet.h"

#include <sys/param.h>

struct sheet_search {
    struct workbook *workbook;
    const struct feed_settings *settings;
    const struct feed_sink *sink;
};

struct sheet_sample {
    const struct sheet_search *search;
    struct first_rows first;
    uint64_t lines[MOST_FIRST_ROWS];
    size_t width;
};

static enum feed_next add_to_sample(void *context, struct sheet_row *row, struct error *err)
{
    (void)err;
    struct sheet_sample *sample = context;
    if (row->row.line <= (uint64_t)sample->search->settings->skip_lines)
        return FEED_MORE;
    sample->width = MAX(sample->width, row->row.count);
    sample->lines[sample->first.count] = row->row.line;
    sample->first.rows[sample->first.count++] = row_traits_of(&row->row, sample->search->sink);
    return sample->first.count < MOST_FIRST_ROWS ? FEED_MORE : FEED_ENOUGH;
}

static bool sample_sheet(const struct sheet_search *search, struct sheet *sheet, struct sheet_choice *choice,
                         struct error *err)
{
    struct sheet_sample sample = { .search = search };
    if (!sheet_read(search->workbook, sheet, add_to_sample, &sample, err))
        return false;
    /*
     * Give all rows one width, as saving the sheet in CSV would, so that both formats find the same header.
     */
    for (size_t i = 0; i < sample.first.count; i++)
        sample.first.rows[i].count = sample.width;
    size_t header = count_title_rows(&sample.first, search->settings);
    *choice = (struct sheet_choice){ sheet, sample.lines[header], sample.first.rows[header].expected,
                                     sample.width };
    return true;
}

static bool fail_listing(const struct workbook *workbook, const char *cause, struct error *err)
{
    CLEANUP(buffer_free) struct buffer names = { 0 };
    for (const struct sheet *sheet = workbook->sheets; sheet < workbook->sheets + workbook->sheet_count;
         sheet++)
        buffer_list(&names, ", ", "\"%s\"%s", TEXT_SHOW(text_of(sheet->name)),
                    sheet->hidden ? " (hidden)" : "");
    return fail(err, ERROR_FAILED, "%s; set `sheet` to one of %s", cause, buffer_string(&names));
}

/* By its name, else by its place. */
static struct sheet *find_sheet(const struct workbook *workbook, const char *wanted)
{
    for (size_t i = 0; i < workbook->sheet_count; i++)
        if (strcasecmp(workbook->sheets[i].name, wanted) == 0)
            return &workbook->sheets[i];
    size_t place;
    bool exists = parse_index(text_of(wanted), &place) && place >= 1 && place <= workbook->sheet_count;
    return exists ? &workbook->sheets[place - 1] : NULL;
}

/* A sheet of notes may mention a field or two, and is no rival for that. */
static bool is_rival(const struct sheet_choice *other, const struct sheet_choice *best)
{
    return other->first_line && (!best->expected || 2 * other->expected > best->expected);
}

static bool choose_by_content(const struct sheet_search *search, struct sheet_choice *best, struct error *err)
{
    const struct workbook *workbook = search->workbook;
    CLEANUP(freep) struct sheet_choice *all = allocate(workbook->sheet_count, sizeof *all);
    *best = (struct sheet_choice){ 0 };
    for (size_t i = 0; i < workbook->sheet_count; i++) {
        if (!workbook->sheets[i].hidden && !sample_sheet(search, &workbook->sheets[i], &all[i], err))
            return false;
        if (!best->first_line || all[i].expected > best->expected)
            *best = all[i];
    }
    if (!best->first_line)
        return fail_listing(workbook,
                            search->settings->skip_lines ? "no visible sheet has rows below `skip_lines`"
                                                         : "every visible sheet is empty",
                            err);
    for (size_t i = 0; i < workbook->sheet_count; i++)
        if (all[i].sheet != best->sheet && is_rival(&all[i], best))
            return fail_listing(workbook, "several sheets may be the feed", err);
    return true;
}

static bool choose_by_setting(const struct sheet_search *search, struct sheet_choice *choice,
                              struct error *err)
{
    const struct workbook *workbook = search->workbook;
    const struct feed_settings *settings = search->settings;
    struct sheet *sheet = find_sheet(workbook, settings->sheet);
    if (!sheet) {
        CLEANUP(freep) char *cause = string_format("the workbook has no sheet \"%s\"", settings->sheet);
        return fail_listing(workbook, cause, err);
    }
    return sample_sheet(search, sheet, choice, err) &&
           (choice->first_line ||
            fail_listing(workbook,
                         settings->skip_lines ? "the sheet has no rows below `skip_lines`"
                                              : "the sheet is empty, without even a header",
                         err));
}

bool choose_sheet(struct workbook *workbook, const struct feed_settings *settings,
                  const struct feed_sink *sink, struct sheet_choice *choice, struct error *err)
{
    struct sheet_search search = { workbook, settings, sink };
    if (!(settings->sheet ? choose_by_setting : choose_by_content)(&search, choice, err))
        return false;
    struct sheet *sheet = choice->sheet;
    if (!merges_read(&sheet->merges, &workbook->package, sheet->path, err))
        return false;
    /* Values that are hidden under a merged title may have made it look like a header. */
    return !sheet->merges.count ||
           (sample_sheet(&search, sheet, choice, err) &&
            (choice->first_line || fail_listing(workbook, "the sheet shows no values", err)));
}
