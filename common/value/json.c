/*
 * json, which PostgreSQL stores as written. yajl checks the grammar, and this file adds the checks in which
 * PostgreSQL is stricter than yajl.
 */
#include "common/value/json.h"

#include "common/value/scan.h"

static const char not_json[] = "is not valid JSON";

DEFINE_CLEANUP(yajl_handle, yajl_free)

/* The UTF-16 code unit of a "\u" escape, or -1. */
static int scan_unicode_escape(struct scanner *scan)
{
    if (!scan_string(scan, "\\u"))
        return -1;
    int unit = 0;
    for (int i = 0; i < 4; i++, scan->at++) {
        int digit = hex_value(peek(scan, 0));
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

static bool is_surrogate(int unit, int first)
{
    return unit >= first && unit < first + 0x400;
}

/* This and the next two functions give the reason for refusing the value, or NULL. */
static const char *check_unicode_escape(struct scanner *scan)
{
    enum { HIGH = 0xd800, LOW = 0xdc00 };
    int unit = scan_unicode_escape(scan);
    if (unit == 0)
        return "contains a NUL character (\\u0000), which PostgreSQL cannot store";
    if (is_surrogate(unit, LOW) ||
        (is_surrogate(unit, HIGH) && !is_surrogate(scan_unicode_escape(scan), LOW)))
        return "contains half of a surrogate pair, which is no character";
    return NULL;
}

static const char *check_string(struct scanner *scan, bool decoded)
{
    while (!scan_byte(scan, '"')) {
        if (bytes_left(scan) < 2)
            return not_json; /* yajl overlooks an open string after the document */
        if (decoded && scan->at[0] == '\\' && scan->at[1] == 'u') {
            const char *fault = check_unicode_escape(scan);
            if (fault)
                return fault;
        } else {
            scan->at += scan->at[0] == '\\' ? 2 : 1;
        }
    }
    return NULL;
}

static const char *check_document(struct text text, bool decoded)
{
    const char *fault = NULL;
    int64_t depth = 0;
    for (struct scanner scan = start_scan(text); !fault && !at_end(&scan);) {
        char byte = *scan.at++;
        depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        if (depth > JSON_MAX_DEPTH)
            fault = "is JSON that is nested too deeply";
        else if (byte == '\f' || byte == '\v') /* only yajl takes these for white space */
            fault = not_json;
        else if (byte == '"')
            fault = check_string(&scan, decoded);
    }
    return fault;
}

enum value_result json_parse(struct conversion *conversion, struct text text, const yajl_callbacks *callbacks,
                             void *context)
{
    if (check_text(conversion, text) != VALUE_OK)
        return VALUE_INVALID;
    const char *fault = check_document(text, callbacks != NULL);
    if (fault)
        return value_invalid(conversion, "%s", fault);
    CLEANUP(yajl_freep) yajl_handle parser = yajl_alloc(callbacks, NULL, context);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text.data, text.length);
    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    if (status == yajl_status_error)
        return value_invalid(conversion, not_json);
    return status == yajl_status_ok ? VALUE_OK : VALUE_INVALID;
}

enum value_result encode_json(struct conversion *conversion, struct text text, struct buffer *out)
{
    enum value_result result = json_parse(conversion, text, NULL, NULL);
    if (result == VALUE_OK)
        buffer_add_text(out, text);
    return result;
}
