/* The kinds of setting that are numbers: counts, times, sizes and shares. */
#include "common/config/config.h"
#include "common/config/setting.h"

#include <ctype.h>
#include <math.h>

/* Splits "36h" or "5 %" into a number, NAN if there is none, and what follows it. */
static const char *split_unit(const char *text, double *number)
{
    char *unit = (char *)text;
    *number = isdigit((uint8_t)*text) ? strtod(text, &unit) : NAN;
    return unit + strspn(unit, " ");
}

static bool read_count(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                       void *field, struct error *err)
{
    CLEANUP(freep) char *text = setting_read_text(setting, node, origin, err);
    double count = 0;
    if (!text)
        return false;
    if (!*split_unit(text, &count) && count == floor(count) && count >= (double)setting->min &&
        count <= (double)setting->max) {
        *(int64_t *)field = (int64_t)count;
        return true;
    }
    CLEANUP(freep)
    char *range =
        string_format("a whole number from %lld to %lld", (long long)setting->min, (long long)setting->max);
    return setting_fail_expecting(setting, range, node, origin, err);
}

const struct setting_kind kind_count = { read_count, NULL, NULL };

struct unit {
    const char *name;
    double size;
};

/* `units` ends with a zeroed one. The field gets the size times `scale`. */
static bool read_measure(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         const struct unit *units, double scale, int64_t *field, struct error *err)
{
    CLEANUP(freep) char *text = setting_read_text(setting, node, origin, err);
    if (!text)
        return false;
    double count = 0;
    for (const char *name = split_unit(text, &count); units->name; units++) {
        double size = count * units->size;
        if (strcmp(name, units->name) == 0 && size >= (double)setting->min && size <= (double)setting->max) {
            *field = (int64_t)(size * scale);
            return true;
        }
    }
    CLEANUP(freep)
    char *range =
        string_format(setting->kind == &kind_size
                          ? "a size such as \"500MB\" or \"10GB\", from %lld to %lld bytes"
                          : "a time such as \"30s\", \"5m\", \"36h\" or \"7d\", from %lld to %lld seconds",
                      (long long)setting->min, (long long)setting->max);
    return setting_fail_expecting(setting, range, node, origin, err);
}

static bool read_duration(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                          void *field, struct error *err)
{
    static const struct unit units[] = { { "s", 1 },    { "m", 60 },    { "min", 60 },
                                         { "h", 3600 }, { "d", 86400 }, { 0 } };
    return read_measure(setting, node, origin, units, 1000, field, err);
}

const struct setting_kind kind_duration = { read_duration, NULL, NULL };

static bool read_size(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                      void *field, struct error *err)
{
    static const struct unit units[] = { { "", 1 },          { "kB", 1e3 },      { "KB", 1e3 },
                                         { "MB", 1e6 },      { "GB", 1e9 },      { "KiB", 1 << 10 },
                                         { "MiB", 1 << 20 }, { "GiB", 1 << 30 }, { 0 } };
    return read_measure(setting, node, origin, units, 1, field, err);
}

const struct setting_kind kind_size = { read_size, NULL, NULL };

static bool read_amount(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        void *field, struct error *err)
{
    struct amount *amount = field;
    CLEANUP(freep) char *text = setting_read_text(setting, node, origin, err);
    if (!text)
        return false;
    const char *unit = split_unit(text, &amount->size);
    amount->unit = strcmp(unit, "%") == 0 ? AMOUNT_PERCENT : AMOUNT_COUNT;
    if (amount->unit == AMOUNT_PERCENT ? amount->size <= 100
                                       : !*unit && amount->size == floor(amount->size) && amount->size < 1e15)
        return true;
    return setting_fail_expecting(setting, "a count such as 100 or a share such as \"5%\"", node, origin,
                                  err);
}

static void print_amount(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    const struct amount *amount = field;
    if (amount->unit)
        buffer_printf(out, "\"%.15g%s\"", amount->size, amount->unit == AMOUNT_PERCENT ? "%" : "");
}

int64_t amount_of(struct amount amount, int64_t whole)
{
    return amount.unit == AMOUNT_UNSET   ? -1
           : amount.unit == AMOUNT_COUNT ? (int64_t)amount.size
                                         : (int64_t)floor(amount.size * (double)whole / 100 + 1e-9);
}

const struct setting_kind kind_amount = { read_amount, print_amount, NULL };
