#include "common/read/xlsx/workbook.h"

#include "common/base/list.h"

enum { MOST_LINKS = 4096, MOST_SHEETS = 1024 };

/* The links from one part to others. */
struct links {
    char *folder; /* the part's, with its slash */
    struct strings ids, kinds, paths;
};

struct workbook_reading {
    struct workbook *workbook;
    const struct links *links;
};

static void links_free(struct links *links)
{
    free(links->folder);
    strings_free(&links->ids);
    strings_free(&links->kinds);
    strings_free(&links->paths);
}

static const char *last_segment(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool on_link(void *context, const struct element *element, struct error *err)
{
    struct links *links = context;
    if (!is_named(element->name, "Relationship"))
        return true;
    if (links->ids.count == MOST_LINKS)
        return fail_as_corrupt(err, "it has more than %d parts", MOST_LINKS);
    CLEANUP(freep) char *type = element_string(element, "Type");
    CLEANUP(freep) char *target = element_string(element, "Target");
    strings_add(&links->kinds, last_segment(type));
    *APPEND(links->ids.items, links->ids.count) = element_string(element, "Id");
    *APPEND(links->paths.items, links->paths.count) =
        target[0] == '/' ? string_copy(target + 1) : string_format("%.255s%s", links->folder, target);
    return true;
}

static bool links_read(struct package *package, const char *from, struct links *links, struct error *err)
{
    static const struct part_handler handler = { on_link, .most_mebibytes = SMALL_PART_MEBIBYTES };
    const char *name = last_segment(from);
    links->folder = string_format("%.*s", (int)(name - from), from);
    CLEANUP(freep) char *path = string_format("%s_rels/%s.rels", links->folder, name);
    return part_read(package, path, &handler, links, err);
}

/* `among` is the links' ids or kinds. NULL if none matches. */
static const char *linked_path(const struct links *links, const struct strings *among, const char *wanted)
{
    size_t place = strings_find(among, wanted);
    return place == NOT_FOUND ? NULL : links->paths.items[place];
}

static bool add_sheet(struct workbook_reading *reading, const struct element *element, struct error *err)
{
    struct workbook *workbook = reading->workbook;
    if (workbook->sheet_count == MOST_SHEETS)
        return fail(err, ERROR_FAILED, "the workbook has more than %d sheets; save the feed's sheet alone",
                    MOST_SHEETS);
    CLEANUP(freep) char *id = element_string(element, "id");
    struct text state = element_attribute(element, "state");
    struct sheet *sheet = APPEND(workbook->sheets, workbook->sheet_count);
    sheet->name = element_string(element, "name");
    sheet->hidden = state.data && !is_word(state, "visible");
    const char *path = linked_path(reading->links, &reading->links->ids, id);
    sheet->path = string_format("%.1024s", path ? path : "");
    return true;
}

static bool has_flag(const struct element *element, const char *name)
{
    struct text flag = element_attribute(element, name);
    return is_word(flag, "1") || is_word(flag, "true");
}

static bool on_workbook_element(void *context, const struct element *element, struct error *err)
{
    struct workbook_reading *reading = context;
    if (is_named(element->name, "workbookPr"))
        reading->workbook->from_1904 |= has_flag(element, "date1904");
    if (is_named(element->name, "calcPr"))
        reading->workbook->awaits_calculation |= has_flag(element, "fullCalcOnLoad");
    return !is_named(element->name, "sheet") || add_sheet(reading, element, err);
}

static bool read_main_part(struct workbook *workbook, const char *path, struct error *err)
{
    static const struct part_handler handler = { on_workbook_element,
                                                 .most_mebibytes = SMALL_PART_MEBIBYTES };
    struct package *package = &workbook->package;
    CLEANUP(links_free) struct links links = { 0 };
    if (!links_read(package, path, &links, err) ||
        !part_read(package, path, &handler, &(struct workbook_reading){ workbook, &links }, err))
        return false;
    const char *styles = linked_path(&links, &links.kinds, "styles");
    const char *strings = linked_path(&links, &links.kinds, "sharedStrings");
    return (!styles || styles_read(package, styles, &workbook->styles, err)) &&
           (!strings || shared_strings_read(package, strings, &workbook->strings, err));
}

bool workbook_open(struct workbook *workbook, struct source *source, struct waiter waiter, struct error *err)
{
    CLEANUP(links_free) struct links links = { 0 };
    if (!package_open(&workbook->package, source, waiter, err) ||
        !links_read(&workbook->package, "", &links, err))
        return false;
    const char *path = linked_path(&links, &links.kinds, "officeDocument");
    if (!path || strcasecmp(last_segment(path), "workbook.bin") == 0)
        return fail(err, ERROR_FAILED, "the content is another kind of document; save it as xlsx or CSV");
    return read_main_part(workbook, path, err) &&
           (workbook->sheet_count || fail_as_corrupt(err, "it has no sheets"));
}

void workbook_free(struct workbook *workbook)
{
    for (size_t i = 0; i < workbook->sheet_count; i++) {
        free(workbook->sheets[i].name);
        free(workbook->sheets[i].path);
        merges_free(&workbook->sheets[i].merges);
    }
    free(workbook->sheets);
    styles_free(&workbook->styles);
    shared_strings_free(&workbook->strings);
}
