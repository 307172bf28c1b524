/*
 * jsonb. Its binary form is a version byte and the document as PostgreSQL prints it. Any valid JSON would do
 * for writing, but to recognise an unchanged value we must print it exactly as PostgreSQL does:
 * - one space after each comma and colon, and no other;
 * - an object's keys sorted by length and then by bytes, with only the last of equal keys;
 * - numbers without an exponent, but with all their decimals: 1.50e1 is 15.0;
 * - strings with only the necessary escapes.
 *
 * No tree is built. yajl's callbacks print each token straight to the output. An object's members are printed
 * in the order of the input and without commas, and their places are noted. When the object closes, that part
 * of the output is written again in sorted order. Inner objects are final by then, and move as plain bytes.
 */
#include "common/base/json.h"
#include "common/value/json.h"
#include "common/value/number.h"
#include "common/value/spelling.h"

#include <sys/param.h>

enum { JSONB_VERSION = 1 };

/* How many bytes exponents may add to a document. Without a limit, a few "1e100000" would fill the memory. */
enum { MAX_GROWTH = 1 << 20 };

/* A member of an object that is still open. */
struct object_member {
    size_t key, key_length; /* its decoded key, in `keys` */
    size_t start, end;      /* its printed key and value, in `out` */
};

struct printer {
    struct conversion *conversion;
    struct buffer *out;
    struct buffer keys, scratch;
    struct buffer members;                      /* a stack of struct object_member, for all open objects */
    size_t first_member[JSON_MAX_DEPTH], depth; /* where each open object starts in `members` */
    size_t growth;
    bool needs_comma;
};

static size_t count_members(const struct printer *printer)
{
    return printer->members.length / sizeof(struct object_member);
}

static struct object_member *member_at(const struct printer *printer, size_t index)
{
    return (struct object_member *)printer->members.data + index;
}

static void start_value(struct printer *printer)
{
    if (printer->needs_comma)
        buffer_add(printer->out, ", ", 2);
    printer->needs_comma = true;
}

static int print_token(struct printer *printer, const char *token)
{
    start_value(printer);
    buffer_add_text(printer->out, text_of(token));
    return true;
}

static int on_null(void *printer)
{
    return print_token(printer, "null");
}

static int on_boolean(void *printer, int value)
{
    return print_token(printer, value ? "true" : "false");
}

/* `place` is the power of ten of each printed digit. Places that the text does not cover get zeros. */
static void print_number(struct buffer *out, const struct number *number, int64_t whole_digits)
{
    if (number->negative && number->count)
        buffer_add_byte(out, '-');
    const char *cursor = number->digits;
    for (int64_t place = MAX(whole_digits, 1) - 1; place >= MIN(-number->scale, 0); place--) {
        if (place == -1)
            buffer_add_byte(out, '.');
        bool is_written = number->count && place < whole_digits && place >= -number->scale;
        buffer_add_byte(out, (uint8_t)('0' + (is_written ? number_next_digit(&cursor) : 0)));
    }
}

static int on_number(void *context, const char *data, size_t length)
{
    static struct spelling with_point = { .decimal = '.' };
    struct printer *printer = context;
    struct conversion plain = { .spelling = &with_point };
    struct number number;
    if (number_read(&plain, (struct text){ data, length }, &number) == VALUE_OK) {
        int64_t whole_digits = number.count ? number_whole_digits(&number) : 0;
        printer->growth += (size_t)MAX(MAX(whole_digits, number.scale) - (int64_t)length, 0);
        if (whole_digits <= NUMERIC_MAX_WHOLE_DIGITS && number.scale <= NUMERIC_MAX_SCALE &&
            printer->growth <= MAX_GROWTH) {
            start_value(printer);
            print_number(printer->out, &number, whole_digits);
            return true;
        }
    }
    value_invalid(printer->conversion, "contains a number that is out of range for jsonb");
    return false;
}

static int on_string(void *context, const unsigned char *data, size_t length)
{
    struct printer *printer = context;
    start_value(printer);
    json_quote((struct text){ (const char *)data, length }, printer->out);
    return true;
}

static int open_container(struct printer *printer, const char *bracket)
{
    print_token(printer, bracket);
    printer->needs_comma = false;
    return true;
}

static int close_container(struct printer *printer, const char *bracket)
{
    printer->needs_comma = false;
    return print_token(printer, bracket);
}

static int on_start_array(void *printer)
{
    return open_container(printer, "[");
}

static int on_end_array(void *printer)
{
    return close_container(printer, "]");
}

static int on_start_object(void *context)
{
    struct printer *printer = context;
    printer->first_member[printer->depth++] = count_members(printer);
    return open_container(printer, "{");
}

/* Notes where the member starts. reprint_in_order adds the commas between members. */
static int on_key(void *context, const unsigned char *data, size_t length)
{
    struct printer *printer = context;
    struct object_member member = { .key = printer->keys.length,
                                    .key_length = length,
                                    .start = printer->out->length };
    buffer_add(&printer->members, &member, sizeof member);
    buffer_add(&printer->keys, data, length);
    printer->needs_comma = false;
    on_string(printer, data, length);
    buffer_add(printer->out, ": ", 2);
    printer->needs_comma = false;
    return true;
}

/* jsonb's order: the shorter key first, then by bytes. */
static int compare_keys(const struct object_member *a, const struct object_member *b,
                        const struct printer *printer)
{
    if (a->key_length != b->key_length)
        return a->key_length < b->key_length ? -1 : 1;
    const char *keys = buffer_text(&printer->keys).data;
    return memcmp(keys + a->key, keys + b->key, a->key_length);
}

static int compare_members(const void *left, const void *right, void *printer)
{
    const struct object_member *a = left, *b = right;
    int order = compare_keys(a, b, printer);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

/* Equal keys sort in the order of the input, so skipping all but the last keeps the one that jsonb keeps. */
static void reprint_in_order(struct printer *printer, struct object_member *members, size_t count)
{
    struct buffer *out = printer->out;
    size_t start = members[0].start;
    for (size_t i = 0; i < count; i++)
        members[i].end = i + 1 < count ? members[i + 1].start : out->length;
    qsort_r(members, count, sizeof *members, compare_members, printer);
    printer->scratch.length = 0;
    buffer_add(&printer->scratch, out->data + start, out->length - start);
    out->length = start;
    printer->needs_comma = false;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && compare_keys(&members[i], &members[i + 1], printer) == 0)
            continue;
        start_value(printer);
        buffer_add(out, printer->scratch.data + (members[i].start - start),
                   members[i].end - members[i].start);
    }
}

static int on_end_object(void *context)
{
    struct printer *printer = context;
    size_t first = printer->first_member[--printer->depth], count = count_members(printer) - first;
    if (count > 1)
        reprint_in_order(printer, member_at(printer, first), count);
    printer->members.length = first * sizeof(struct object_member);
    return close_container(printer, "}");
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_start_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end_object,
    .yajl_start_array = on_start_array,
    .yajl_end_array = on_end_array,
};

enum value_result encode_jsonb(struct conversion *conversion, struct text text, struct buffer *out)
{
    struct printer printer = { .conversion = conversion, .out = out };
    buffer_add_byte(out, JSONB_VERSION);
    enum value_result result = json_parse(conversion, text, &callbacks, &printer);
    buffer_free(&printer.keys);
    buffer_free(&printer.members);
    buffer_free(&printer.scratch);
    return result;
}
