/*
 * numeric. Its binary form is four 16-bit words and then the limbs, which are digits in base 10000:
 * - the count of limbs;
 * - the weight, which is the power of 10000 that the first limb stands for;
 * - the sign;
 * - the display scale, which is how many decimals are printed.
 *
 * The limbs are aligned at the decimal point, so 12345.6 is 1, 2345, 6000 with the weight 1. To get the very
 * bytes that PostgreSQL would send, we round to the column's scale as it does, and leave no zero limb at
 * either end. Zero has no limbs and is never negative.
 */
#include "common/value/number.h"

#include <sys/param.h>

enum { HEADER_SIZE = 8, LIMB_SIZE = 2, LIMB_DIGITS = 4, LIMB_BASE = 10000, SIGN_NEGATIVE = 0x4000 };

/* The digits that a column allows before and after the point. numeric(5,2) has 3 and 2. */
struct numeric_type {
    int64_t whole_digits, scale; /* either may be negative */
};

/* The limbs, built in place in the output buffer. */
struct limbs {
    char *data;
    int64_t count, weight;
};

static struct numeric_type unpack_typmod(int32_t typmod)
{
    /* The precision is in the upper half; the scale is 11 bits with a sign. */
    int32_t packed = typmod - TYPMOD_HEADER, scale = packed & 0x7ff;
    if (scale >= 0x400)
        scale -= 0x800;
    return (struct numeric_type){ .whole_digits = (packed >> 16) - scale, .scale = scale };
}

int64_t numeric_scale(int32_t typmod)
{
    return unpack_typmod(typmod).scale;
}

static char *limb_at(const struct limbs *limbs, int64_t index)
{
    return limbs->data + index * LIMB_SIZE;
}

/* Adds with carry. The leading zero digit from fill_limbs keeps the carry from leaving the first limb. */
static void add_to_last_limb(struct limbs *limbs, unsigned amount)
{
    for (int64_t i = limbs->count - 1; amount; i--) {
        unsigned sum = load_u16(limb_at(limbs, i)) + amount;
        store_u16(limb_at(limbs, i), sum % LIMB_BASE);
        amount = sum / LIMB_BASE;
    }
}

/*
 * Packs the first `kept` digits into limbs, and rounds half away from zero by the digit after them.
 * `free_digits` is the room left in the current limb. The first limb starts with room for at most three, so
 * it has a leading zero that can take the carry when 9999.5 rounds up.
 */
static void fill_limbs(struct limbs *limbs, const struct number *number, int64_t kept)
{
    limbs->weight = floor_divide(number_whole_digits(number), LIMB_DIGITS);
    int64_t free_digits = number_whole_digits(number) - limbs->weight * LIMB_DIGITS;
    const char *cursor = number->digits;
    unsigned limb = 0;
    for (int64_t i = 0; i < kept; i++, free_digits--) {
        if (!free_digits) {
            store_u16(limb_at(limbs, limbs->count++), (uint16_t)limb);
            limb = 0;
            free_digits = LIMB_DIGITS;
        }
        limb = limb * 10 + number_next_digit(&cursor);
    }
    unsigned unit = (unsigned)powers_of_ten[free_digits];
    store_u16(limb_at(limbs, limbs->count++), (uint16_t)(limb * unit));
    if (kept < number->count && number_next_digit(&cursor) >= 5)
        add_to_last_limb(limbs, unit);
}

/* Drops zero limbs at the end, and the one that there may be at the start. */
static void trim_limbs(struct limbs *limbs)
{
    while (limbs->count && !load_u16(limb_at(limbs, limbs->count - 1)))
        limbs->count--;
    if (!limbs->count) {
        limbs->weight = 0;
    } else if (!load_u16(limbs->data)) {
        limbs->weight--;
        limbs->count--;
        for (int64_t i = 0; i < limbs->count; i++)
            memcpy(limb_at(limbs, i), limb_at(limbs, i + 1), LIMB_SIZE);
    }
}

static int64_t whole_digits(const struct limbs *limbs)
{
    unsigned first = load_u16(limbs->data);
    return limbs->weight * LIMB_DIGITS + 1 + (first >= 10) + (first >= 100) + (first >= 1000);
}

/* False if the number, once rounded, is too large for the type. */
static bool add_numeric(struct buffer *out, const struct number *number, struct numeric_type type)
{
    /*
     * The digits down to the last decimal of the type. Negative if the number is so small that it rounds to
     * 0.
     */
    int64_t kept = MIN(number->count, number_whole_digits(number) + type.scale);
    char *header = buffer_room(out, HEADER_SIZE + (size_t)(MAX(kept, 0) / LIMB_DIGITS + 2) * LIMB_SIZE);
    struct limbs limbs = { .data = header + HEADER_SIZE };
    if (kept >= 0)
        fill_limbs(&limbs, number, kept);
    trim_limbs(&limbs);
    if (limbs.count && whole_digits(&limbs) > type.whole_digits)
        return false;
    store_u16(header, (uint16_t)limbs.count);
    store_u16(header + 2, (uint16_t)limbs.weight);
    store_u16(header + 4, number->negative && limbs.count ? SIGN_NEGATIVE : 0);
    store_u16(header + 6, (uint16_t)MAX(type.scale, 0));
    out->length += HEADER_SIZE + (size_t)limbs.count * LIMB_SIZE;
    return true;
}

enum value_result encode_numeric(struct conversion *conversion, struct text text, struct buffer *out)
{
    struct number number;
    enum value_result result = number_read(conversion, text, &number);
    if (result != VALUE_OK)
        return result;
    if (conversion->typmod < TYPMOD_HEADER) {
        struct numeric_type type = { NUMERIC_MAX_WHOLE_DIGITS, number.scale };
        if (number.scale > NUMERIC_MAX_SCALE || !add_numeric(out, &number, type))
            return value_invalid(conversion, "is out of range for numeric");
        return VALUE_OK;
    }
    struct numeric_type type = unpack_typmod(conversion->typmod);
    if (!add_numeric(out, &number, type))
        return value_invalid(conversion, "is out of range for numeric(%d,%d)",
                             (int)(type.whole_digits + type.scale), (int)type.scale);
    return VALUE_OK;
}
