/* The settings `columns` and `where`: what a resource takes from its feed's fields. */
#include "common/config/settings.h"
#include "common/value/currency.h"
#include "common/value/value.h"

bool spelling_settings_check(const struct spelling_settings *settings, struct error *err)
{
    struct spelling *spelling =
        spelling_new(settings->decimal, settings->date_format, settings->timezone, err);
    if (!spelling)
        return false;
    spelling_free(spelling);
    return true;
}

bool column_owns(const struct column_settings *column, const struct missing_settings *missing)
{
    return column->value && !column->optional && column->owns != OWNS_FALSE &&
           !(missing->column && strcmp(missing->column, column->column) == 0);
}

static bool is_currency_setting(const char *currency)
{
    return strcmp(currency, CURRENCY_ANY) == 0 ||
           (*currency && currency_length(text_of(currency)) == strlen(currency));
}

/* Checks a column's settings against each other, and fills in those that follow from the others. */
static bool complete_column(struct column_settings *column, const char *name, const struct origin *origin,
                            struct error *err)
{
    if (column->borrowed_decimal && origin->file)
        return fail(err, ERROR_CONFIG, "column %s has borrowed_decimal, which only a run sets; use decimal",
                    name);
    if (!column->column)
        column->column = string_copy(name);
    if (column->value &&
        (column->from || column->fallback || column->split || column->extract || column->map.count))
        return fail(err, ERROR_CONFIG,
                    "column %s is a constant (value), so it takes no from, default, split, extract or map",
                    name);
    if (column->owns && !column->value)
        return fail(err, ERROR_CONFIG, "column %s has owns, which is only for a constant (value)", name);
    if (column->split && !*column->split)
        return fail(err, ERROR_CONFIG, "split of column %s is empty; give the separator", name);
    if (column->currency && !is_currency_setting(column->currency))
        return fail(err, ERROR_CONFIG,
                    "currency of column %s must be a code such as \"EUR\", a sign or \"any\", not \"%s\"",
                    name, column->currency);
    struct lookup_settings *lookup = &column->lookup;
    if ((lookup->table || lookup->by || lookup->take || lookup->match.count || lookup->create) &&
        !(lookup->table && lookup->by))
        return fail(err, ERROR_CONFIG,
                    "lookup of column %s needs table and by, as in { table = \"category\"; by = \"code\"; }",
                    name);
    if (lookup->table && !lookup->take)
        lookup->take = string_copy("id");
    if (!column->value && !column->from)
        column->from = string_copy(column->column);
    return spelling_settings_check(&column->spelling, err);
}

static bool read_columns(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         void *field, struct error *err)
{
    (void)setting;
    struct columns *columns = field;
    if (!setting_require_group(node, origin, err))
        return false;
    for (int i = 0; i < config_setting_length(node); i++) {
        const config_setting_t *member = config_setting_get_elem(node, (unsigned)i);
        struct column_settings *column = APPEND(columns->items, columns->count);
        if (config_setting_is_group(member)
                ? !settings_read(column_settings, member, origin, column, err)
                : !kind_string.read(column_settings, member, origin, &column->from, err))
            return false;
        if (!complete_column(column, config_setting_name(member), origin, err))
            return fail_in_setting(member, origin, err);
    }
    return true;
}

/* libconfig allows few characters in a name, so columns are printed as c1, c2... with `column` inside. */
static void print_columns(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    const struct columns *columns = field;
    for (size_t i = 0; i < columns->count; i++) {
        buffer_printf(out, "%s  c%zu = { ", i ? "" : "{\n", i + 1);
        settings_print(column_settings, &columns->items[i], " ", out);
        buffer_printf(out, "};\n%s", i + 1 == columns->count ? "}" : "");
    }
}

void columns_free(struct columns *columns)
{
    settings_free_array(column_settings, columns->items, columns->count, sizeof *columns->items);
    *columns = (struct columns){ 0 };
}

static void release_columns(void *field)
{
    columns_free(field);
}

const struct setting_kind kind_columns = { read_columns, print_columns, release_columns };

struct column_settings *columns_add(struct columns *columns, const struct column_settings *column)
{
    CLEANUP(buffer_free) struct buffer printed = { 0 };
    settings_print(column_settings, column, " ", &printed);
    struct column_settings *copy = APPEND(columns->items, columns->count);
    struct error err;
    if (!settings_parse(column_settings, &(struct origin){ .content = buffer_string(&printed) }, copy, &err))
        abort();
    return copy;
}

static bool read_conditions(const struct setting *setting, const config_setting_t *node,
                            struct origin *origin, void *field, struct error *err)
{
    struct conditions *conditions = field;
    const config_setting_t *member;
    for (unsigned i = 0; (member = setting_item(node, i)); i++) {
        struct condition *condition = APPEND(conditions->items, conditions->count);
        if (config_setting_is_group(member) &&
            !settings_read(condition_settings, member, origin, condition, err))
            return false;
        if (!condition->from ||
            !(condition->values.count || condition->not_values.count || condition->present))
            return fail_setting(member, origin, err,
                                "each condition in %s needs from, and values, not_values or present",
                                setting->name);
    }
    return true;
}

static void release_conditions(void *field)
{
    struct conditions *conditions = field;
    settings_free_array(condition_settings, conditions->items, conditions->count, sizeof *conditions->items);
}

const struct setting_kind kind_conditions = { read_conditions, NULL, release_conditions };
