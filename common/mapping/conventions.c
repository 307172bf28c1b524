/* A column's decimal mark and date order, as the whole feed shows them. */
#include "common/mapping/mapping.h"

/* What all the columns show together. */
struct habits {
    const char *decimal;
    bool groups_thousands;
};

/*
 * A column of values such as 1.250 cannot speak for itself. The rest of the file may confirm that its one
 * mark is a decimal mark. It is trusted so far as to multiply by a thousand only for an integer column,
 * and only if it separates thousands by that mark elsewhere.
 */
static const char *borrowed_decimal(const struct mapped_column *mapped, struct habits files)
{
    if (!files.decimal || mapped->conversion.evidence || mapped->open_points == mapped->open_commas)
        return NULL;
    bool whole = strstr(mapped->column->bare_type, "int") != NULL;
    bool has_decimal_mark = mapped->open_points == (*files.decimal == '.');
    return (whole ? !has_decimal_mark && files.groups_thousands : has_decimal_mark) ? files.decimal : NULL;
}

static struct habits files_habits(const struct mapping *mapping, bool point_is_usual)
{
    unsigned all = 0;
    bool groups = false;
    for (size_t i = 0; i < mapping->column_count; i++) {
        all |= mapping->columns[i].conversion.evidence & (EVIDENCE_DECIMAL_POINT | EVIDENCE_DECIMAL_COMMA);
        groups |= mapping->columns[i].conversion.saw_groups;
    }
    return (struct habits){ evidence_decimal(all || !point_is_usual ? all : EVIDENCE_DECIMAL_POINT), groups };
}

static struct conventions shown_by(const struct mapped_column *mapped, struct habits files)
{
    const char *own = evidence_decimal(mapped->conversion.evidence);
    return (struct conventions){ own ? own : borrowed_decimal(mapped, files),
                                 evidence_date_format(mapped->conversion.evidence) };
}

/* The column's own settings come first. Each part has been checked before. */
static struct spelling *spelling_with(const struct mapped_column *mapped, struct conventions conventions)
{
    const struct spelling_settings *own = &mapped->settings->spelling;
    return spelling_new(own->decimal ? own->decimal : conventions.decimal,
                        own->date_format ? own->date_format : conventions.date_format, own->timezone,
                        &(struct error){ 0 });
}

static void adopt(struct mapped_column *mapped, struct conventions conventions)
{
    struct spelling_settings *settings = &mapped->settings->spelling;
    if (!conventions.decimal && !conventions.date_format)
        return;
    spelling_free(mapped->conversion.spelling);
    mapped->conversion.spelling = spelling_with(mapped, conventions);
    if (!settings->decimal)
        settings->decimal = string_copy(conventions.decimal);
    if (!settings->date_format)
        settings->date_format = string_copy(conventions.date_format);
}

void mapping_lean(struct mapping *mapping, bool point_is_usual)
{
    struct habits files = files_habits(mapping, point_is_usual);
    for (struct mapped_column *mapped = mapping->columns; mapped < mapping->columns + mapping->column_count;
         mapped++) {
        if (mapped->leaning_spelling)
            continue;
        mapped->leaning = shown_by(mapped, files);
        if (mapped->leaning.decimal || mapped->leaning.date_format)
            mapped->leaning_spelling = spelling_with(mapped, mapped->leaning);
    }
}

void mapping_read_alone(struct mapping *mapping)
{
    EACH_MAPPED (mapped, mapping) {
        mapped->leaning_spelling = spelling_with(mapped, (struct conventions){ .decimal = "." });
        mapped->leans_for_points_only = true;
        /* For the run's settings: its corrected rejects must not take a point for a mark of thousands. */
        if (!mapped->settings->spelling.decimal)
            mapped->settings->spelling.decimal = string_copy(".");
    }
}

static bool still_holds(const char *leaning, const char *settled)
{
    return !leaning || (settled && strcmp(leaning, settled) == 0);
}

bool mapping_settle(struct mapping *mapping, bool point_is_usual)
{
    struct habits files = files_habits(mapping, point_is_usual);
    bool held = true;
    for (struct mapped_column *mapped = mapping->columns; mapped < mapping->columns + mapping->column_count;
         mapped++) {
        struct conventions shown = shown_by(mapped, files);
        held = held && still_holds(mapped->leaning.decimal, shown.decimal) &&
               still_holds(mapped->leaning.date_format, shown.date_format);
        if (mapped->leaning_spelling)
            spelling_free(TAKE(mapped->leaning_spelling));
        adopt(mapped, shown);
    }
    return held;
}

void mapping_adopt(struct mapping *mapping, const struct resource *earlier)
{
    for (size_t i = 0; i < earlier->columns.count; i++) {
        const struct spelling_settings *settled = &earlier->columns.items[i].spelling;
        const struct mapped_column *mapped = mapping_find(mapping, earlier->columns.items[i].column);
        if (mapped)
            adopt(&mapping->columns[mapped - mapping->columns],
                  (struct conventions){ settled->decimal, settled->date_format });
    }
}
