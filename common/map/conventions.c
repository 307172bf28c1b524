/* A column's decimal mark, date order and currency, as the whole feed shows them. */
#include "common/map/mapping.h"

/* What all the columns show together. */
struct habits {
    const char *decimal;
    bool groups_thousands;
};

static unsigned evidence_of(const struct mapped_column *mapped)
{
    return mapped->conversion.evidence | currencies_evidence(&mapped->currencies);
}

static bool holds_integers(const struct mapped_column *mapped)
{
    return strstr(mapped->column->bare_type, "int") != NULL;
}

/*
 * A column of values such as 1.250 cannot speak for itself. The rest of the file may confirm that its one
 * mark is a decimal mark. It is trusted so far as to multiply by a thousand only for an integer column,
 * and only if it separates thousands by that mark elsewhere.
 */
static const char *borrowed_decimal(const struct mapped_column *mapped, struct habits files)
{
    if (!files.decimal || evidence_of(mapped) || mapped->open_points == mapped->open_commas)
        return NULL;
    bool has_decimal_mark = mapped->open_points == (*files.decimal == '.');
    return (holds_integers(mapped) ? !has_decimal_mark && files.groups_thousands : has_decimal_mark)
               ? files.decimal
               : NULL;
}

static struct habits files_habits(const struct mapping *mapping, bool point_is_usual)
{
    unsigned all = 0;
    bool groups = false;
    for (size_t i = 0; i < mapping->column_count; i++) {
        all |= evidence_of(&mapping->columns[i]) & (EVIDENCE_DECIMAL_POINT | EVIDENCE_DECIMAL_COMMA);
        groups |= mapping->columns[i].conversion.saw_groups;
    }
    return (struct habits){ evidence_decimal(all || !point_is_usual ? all : EVIDENCE_DECIMAL_POINT), groups };
}

static struct conventions shown_by(const struct mapped_column *mapped, struct habits files)
{
    const char *own = evidence_decimal(evidence_of(mapped));
    const char *borrowed = borrowed_decimal(mapped, files);
    /* An integer borrows a mark of thousands, which suits all its values. */
    return (struct conventions){ own ? own : borrowed, evidence_date_format(evidence_of(mapped)),
                                 .is_borrowed = borrowed && !holds_integers(mapped) };
}

/* The column's own settings come first. Each part has been checked before. */
static struct spelling *spelling_with(const struct mapped_column *mapped, struct conventions conventions)
{
    const struct spelling_settings *own = &mapped->settings->spelling;
    return spelling_new(own->decimal ? own->decimal : conventions.decimal,
                        own->date_format ? own->date_format : conventions.date_format, own->timezone,
                        &(struct error){ 0 });
}

void mapped_borrow(struct mapped_column *mapped, const char *decimal)
{
    struct column_settings *settings = mapped->settings;
    if (settings->spelling.decimal || mapped->leaning_spelling ||
        !codec_reads_numbers(mapped_item_codec(mapped)))
        return;
    if (!settings->borrowed_decimal)
        settings->borrowed_decimal = string_copy(decimal);
    mapped->leaning = (struct conventions){ settings->borrowed_decimal, .is_borrowed = true };
    mapped->leaning_spelling = spelling_with(mapped, mapped->leaning);
}

static void adopt(struct mapped_column *mapped, struct conventions conventions)
{
    struct spelling_settings *settings = &mapped->settings->spelling;
    if (conventions.is_borrowed)
        mapped_borrow(mapped, TAKE(conventions.decimal));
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
    EACH_MAPPED (mapped, mapping)
        mapped_borrow(mapped, ".");
}

static bool still_holds(const char *leaning, const char *settled)
{
    return !leaning || (settled && strcmp(leaning, settled) == 0);
}

static bool settle_spelling(struct mapped_column *mapped, struct habits files)
{
    struct conventions shown = shown_by(mapped, files);
    /* A borrowed mark stays one in corrected rejects: a corrected value does not speak for the others. */
    if (mapped->settings->borrowed_decimal) {
        adopt(mapped, (struct conventions){ .date_format = shown.date_format });
        return true;
    }
    bool held = still_holds(mapped->leaning.decimal, shown.decimal) &&
                still_holds(mapped->leaning.date_format, shown.date_format);
    if (mapped->leaning_spelling)
        spelling_free(TAKE(mapped->leaning_spelling));
    adopt(mapped, shown);
    return held;
}

static bool shares_field(const struct mapping *mapping, const struct mapped_column *mapped)
{
    EACH_MAPPED (other, mapping)
        if (other != mapped && other->field == mapped->field)
            return true;
    return false;
}

/* Another column that reads the same field may keep each value's currency. False if a value had another. */
static bool adopt_currency(const struct mapping *mapping, struct mapped_column *mapped, const char *currency)
{
    if (!currency || mapped->settings->currency || shares_field(mapping, mapped))
        return true;
    mapped->settings->currency = string_copy(currency);
    return currencies_restrict(&mapped->currencies, currency);
}

bool mapping_settle(struct mapping *mapping, bool point_is_usual)
{
    bool held = true;
    EACH_MAPPED (mapped, mapping)
        held &= adopt_currency(mapping, mapped, currencies_commonest(&mapped->currencies));
    struct habits files = files_habits(mapping, point_is_usual);
    EACH_MAPPED (mapped, mapping)
        held &= settle_spelling(mapped, files);
    return held;
}

void mapping_adopt(struct mapping *mapping, const struct resource *earlier)
{
    for (size_t i = 0; i < earlier->columns.count; i++) {
        const struct column_settings *settled = &earlier->columns.items[i];
        const struct mapped_column *found = mapping_find(mapping, settled->column);
        if (!found)
            continue;
        struct mapped_column *mapped = &mapping->columns[found - mapping->columns];
        adopt(mapped,
              (struct conventions){ settled->spelling.decimal ?: settled->borrowed_decimal,
                                    settled->spelling.date_format,
                                    .is_borrowed = !settled->spelling.decimal && settled->borrowed_decimal });
        if (codec_reads_numbers(mapped_item_codec(mapped)))
            adopt_currency(mapping, mapped, settled->currency);
    }
}
