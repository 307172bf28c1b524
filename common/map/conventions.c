#include "common/map/conventions.h"

/* What all the columns show together. */
struct feed_habits {
    const char *decimal;
    bool groups_thousands;
};

static unsigned evidence_of(const struct input_converter *input)
{
    return input->conversion.evidence | currencies_evidence(&input->currencies);
}

static bool has_integers(const struct input_converter *input)
{
    return strstr(input->column->bare_type, "int") != NULL;
}

/*
 * A column that has only values such as 1.250 does not show its decimal mark, so it borrows the one that the
 * other columns show. Reading 1.250 as 1250 is the riskier error. So that is done only for an integer column,
 * and only if the file separates thousands by that mark elsewhere.
 */
static const char *borrowed_decimal(const struct input_converter *input, struct feed_habits habits)
{
    if (!habits.decimal || evidence_of(input) || input->open_points == input->open_commas)
        return NULL;
    bool has_decimal_mark = input->open_points == (*habits.decimal == '.');
    return (has_integers(input) ? !has_decimal_mark && habits.groups_thousands : has_decimal_mark)
               ? habits.decimal
               : NULL;
}

static struct feed_habits habits_of(const struct converter *converter, bool point_is_usual)
{
    unsigned all = 0;
    bool groups = false;
    EACH_INPUT (input, converter) {
        all |= evidence_of(input) & (EVIDENCE_DECIMAL_POINT | EVIDENCE_DECIMAL_COMMA);
        groups |= input->conversion.saw_groups;
    }
    return (struct feed_habits){ evidence_decimal(all || !point_is_usual ? all : EVIDENCE_DECIMAL_POINT),
                                 groups };
}

static struct conventions shown_by(const struct input_converter *input, struct feed_habits habits)
{
    const char *own = evidence_decimal(evidence_of(input));
    const char *borrowed = borrowed_decimal(input, habits);
    /* An integer borrows a mark of thousands, which suits all its values. */
    return (struct conventions){ own ? own : borrowed, evidence_date_format(evidence_of(input)),
                                 .is_borrowed = borrowed && !has_integers(input) };
}

/* The column's own settings win over `conventions`. All have been checked before, so this cannot fail. */
static struct spelling *spelling_with(const struct input_converter *input, struct conventions conventions)
{
    const struct spelling_settings *own = &input->settings->spelling;
    return spelling_new(own->decimal ? own->decimal : conventions.decimal,
                        own->date_format ? own->date_format : conventions.date_format, own->timezone,
                        &(struct error){ 0 });
}

void conventions_borrow(struct input_converter *input, const char *decimal)
{
    struct column_settings *settings = input->settings;
    if (settings->spelling.decimal || input->provisional_spelling ||
        !codec_reads_numbers(type_item_codec(&input->mapped->type)))
        return;
    if (!settings->borrowed_decimal)
        settings->borrowed_decimal = string_copy(decimal);
    input->provisional = (struct conventions){ settings->borrowed_decimal, .is_borrowed = true };
    input->provisional_spelling = spelling_with(input, input->provisional);
}

static void adopt(struct input_converter *input, struct conventions conventions)
{
    struct spelling_settings *settings = &input->settings->spelling;
    if (conventions.is_borrowed)
        conventions_borrow(input, TAKE(conventions.decimal));
    if (!conventions.decimal && !conventions.date_format)
        return;
    spelling_free(input->conversion.spelling);
    input->conversion.spelling = spelling_with(input, conventions);
    if (!settings->decimal)
        settings->decimal = string_copy(conventions.decimal);
    if (!settings->date_format)
        settings->date_format = string_copy(conventions.date_format);
}

void conventions_assume(struct converter *converter, bool point_is_usual)
{
    struct feed_habits habits = habits_of(converter, point_is_usual);
    EACH_INPUT (input, converter) {
        if (input->provisional_spelling)
            continue;
        input->provisional = shown_by(input, habits);
        if (input->provisional.decimal || input->provisional.date_format)
            input->provisional_spelling = spelling_with(input, input->provisional);
    }
}

static bool is_confirmed(const char *provisional, const char *settled)
{
    return !provisional || (settled && strcmp(provisional, settled) == 0);
}

static bool settle_spelling(struct input_converter *input, struct feed_habits habits)
{
    struct conventions shown = shown_by(input, habits);
    /* Corrected rejects keep the borrowed mark: one corrected value is no evidence for the others. */
    if (input->settings->borrowed_decimal) {
        adopt(input, (struct conventions){ .date_format = shown.date_format });
        return true;
    }
    bool is_unchanged = is_confirmed(input->provisional.decimal, shown.decimal) &&
                        is_confirmed(input->provisional.date_format, shown.date_format);
    spelling_free(TAKE(input->provisional_spelling));
    adopt(input, shown);
    return is_unchanged;
}

static bool shares_field(const struct converter *converter, const struct input_converter *input)
{
    EACH_INPUT (other, converter)
        if (other != input && other->mapped->field == input->mapped->field)
            return true;
    return false;
}

/*
 * Holds the column to a currency, unless another column reads the same field and so may store the currency.
 * Returns false if a value has already had another.
 */
static bool adopt_currency(const struct converter *converter, struct input_converter *input,
                           const char *currency)
{
    if (!currency || input->settings->currency || shares_field(converter, input))
        return true;
    input->settings->currency = string_copy(currency);
    return currencies_restrict(&input->currencies, currency);
}

bool conventions_settle(struct converter *converter, bool point_is_usual)
{
    bool is_unchanged = true;
    EACH_INPUT (input, converter)
        is_unchanged &= adopt_currency(converter, input, currencies_commonest(&input->currencies));
    struct feed_habits habits = habits_of(converter, point_is_usual);
    EACH_INPUT (input, converter)
        is_unchanged &= settle_spelling(input, habits);
    return is_unchanged;
}

void conventions_adopt(struct converter *converter, const struct resource *earlier)
{
    for (size_t i = 0; i < earlier->columns.count; i++) {
        const struct column_settings *settled = &earlier->columns.items[i];
        const struct mapped_column *found = mapping_find(converter->mapping, settled->column);
        if (!found)
            continue;
        struct input_converter *input = &converter->inputs[found->input - converter->mapping->inputs];
        adopt(input,
              (struct conventions){ settled->spelling.decimal ?: settled->borrowed_decimal,
                                    settled->spelling.date_format,
                                    .is_borrowed = !settled->spelling.decimal && settled->borrowed_decimal });
        if (codec_reads_numbers(type_item_codec(&input->mapped->type)))
            adopt_currency(converter, input, settled->currency);
    }
}
