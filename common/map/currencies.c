#include "common/map/currencies.h"

#include "common/base/list.h"
#include "common/value/codecs.h"
#include "common/value/currency.h"

static bool is_allowed(const char *sign, const char *wanted)
{
    return !wanted || strcmp(wanted, CURRENCY_ANY) == 0 || currency_covers(sign, wanted) ||
           currency_covers(wanted, sign);
}

static struct currency_use *find_use(struct currencies *seen, struct text sign, const char *wanted)
{
    for (size_t i = 0; i < seen->count; i++)
        if (strncmp(seen->items[i].sign, sign.data, sign.length) == 0 && !seen->items[i].sign[sign.length])
            return &seen->items[i];
    struct currency_use *use = APPEND(seen->items, seen->count);
    use->sign = string_format("%.*s", (int)sign.length, sign.data);
    use->is_allowed = is_allowed(use->sign, wanted);
    return use;
}

enum value_result currencies_admit(struct currencies *seen, const char *wanted, struct conversion *conversion)
{
    struct currency_use *use = find_use(seen, conversion->currency, wanted);
    use->count++;
    use->evidence |= conversion->evidence;
    conversion->evidence = 0;
    if (use->is_allowed)
        return VALUE_OK;
    return value_invalid(
        conversion,
        "is in %s, but the column is in %s; convert it, or set the column's `currency` to the "
        "right one or to \"any\"",
        use->sign, wanted);
}

unsigned currencies_evidence(const struct currencies *seen)
{
    unsigned evidence = 0;
    for (size_t i = 0; i < seen->count; i++)
        evidence |= seen->items[i].is_allowed ? seen->items[i].evidence : 0;
    return evidence;
}

/* A "$" counts for USD and for CAD, so that it never wins over them and lets both in. */
const char *currencies_commonest(const struct currencies *seen)
{
    const char *commonest = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < seen->count; i++) {
        uint64_t count = 0;
        for (size_t j = 0; j < seen->count; j++)
            count += currency_covers(seen->items[j].sign, seen->items[i].sign) ? seen->items[j].count : 0;
        if (count > most) {
            most = count;
            commonest = seen->items[i].sign;
        }
    }
    return commonest;
}

bool currencies_restrict(struct currencies *seen, const char *wanted)
{
    bool all = true;
    for (size_t i = 0; i < seen->count; i++) {
        seen->items[i].is_allowed = is_allowed(seen->items[i].sign, wanted);
        all &= seen->items[i].is_allowed;
    }
    return all;
}

void currencies_free(struct currencies *seen)
{
    for (size_t i = 0; i < seen->count; i++)
        free(seen->items[i].sign);
    free(seen->items);
}
