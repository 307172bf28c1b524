#include "common/value/spelling.h"

#include "common/value/pattern.h"

#include <strings.h>

static const char *const order_names[] = { [ORDER_DMY] = "DMY", [ORDER_MDY] = "MDY", [ORDER_YMD] = "YMD" };

static bool set_decimal(struct spelling *spelling, const char *decimal, struct error *err)
{
    if (strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        return fail(err, ERROR_CONFIG, "`decimal` must be \".\" or \",\", not \"%s\"", decimal);
    spelling->decimal = decimal[0];
    return true;
}

static bool set_date_format(struct spelling *spelling, const char *date_format, struct error *err)
{
    for (enum date_order order = ORDER_DMY; order <= ORDER_YMD; order++) {
        if (strcasecmp(date_format, order_names[order]) == 0) {
            spelling->order = order;
            return true;
        }
    }
    spelling->pattern = pattern_compile(date_format, err);
    return spelling->pattern != NULL;
}

struct spelling *spelling_new(const char *decimal, const char *date_format, const char *timezone,
                              struct error *err)
{
    struct spelling *spelling = allocate(1, sizeof *spelling);
    if ((!decimal || set_decimal(spelling, decimal, err)) &&
        (!date_format || set_date_format(spelling, date_format, err)) &&
        (!timezone || zone_load(&spelling->zone, timezone, err)))
        return spelling;
    spelling_free(spelling);
    return NULL;
}

void spelling_free(struct spelling *spelling)
{
    if (!spelling)
        return;
    zone_free(&spelling->zone);
    free(spelling->pattern);
    free(spelling);
}

const char *evidence_decimal(unsigned evidence)
{
    evidence &= EVIDENCE_DECIMAL_POINT | EVIDENCE_DECIMAL_COMMA;
    return evidence == EVIDENCE_DECIMAL_POINT ? "." : evidence == EVIDENCE_DECIMAL_COMMA ? "," : NULL;
}

const char *evidence_date_format(unsigned evidence)
{
    evidence &= EVIDENCE_DAY_FIRST | EVIDENCE_MONTH_FIRST;
    if (evidence == EVIDENCE_DAY_FIRST)
        return order_names[ORDER_DMY];
    return evidence == EVIDENCE_MONTH_FIRST ? order_names[ORDER_MDY] : NULL;
}

bool spelling_fixed_offset(const struct spelling *spelling, int32_t *seconds_east)
{
    *seconds_east = spelling->zone.first_offset;
    return spelling->zone.count == 0;
}
