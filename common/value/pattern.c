/*
 * A pattern is compiled to a small subset of strptime's syntax: each field is % and one letter, and any other
 * byte stands for itself. Variants become one field (%B and MONTH become %b), as scan_field takes them all.
 */
#include "common/value/pattern.h"

#include <strings.h>

struct token {
    const char *written, *fields; /* as in the setting, and in the compiled pattern */
};

/* In both tables, a token that begins another comes after it. */
static const struct token percent_tokens[] = {
    { "%Y", "%Y" },  { "%y", "%y" }, { "%m", "%m" },       { "%-m", "%m" },      { "%b", "%b" },
    { "%B", "%b" },  { "%d", "%d" }, { "%-d", "%d" },      { "%e", "%d" },       { "%a", "%a" },
    { "%A", "%a" },  { "%H", "%H" }, { "%-H", "%H" },      { "%I", "%H" },       { "%-I", "%H" },
    { "%M", "%M" },  { "%S", "%S" }, { "%f", "%f" },       { "%p", "%p" },       { "%z", "%z" },
    { "%:z", "%z" }, { "%Z", "%z" }, { "%F", "%Y-%m-%d" }, { "%T", "%H:%M:%S" }, { "%R", "%H:%M" },
    { "%s", "%s" },
};

/* Case is ignored, since the dialects disagree on it; "MM" after an hour is the minute. */
static const struct token letter_tokens[] = {
    { "YYYY", "%Y" }, { "YY", "%y" },   { "MONTH", "%b" }, { "MON", "%b" }, { "MMMM", "%b" },
    { "MMM", "%b" },  { "MM", "%m" },   { "MI", "%M" },    { "M", "%m" },   { "DDDD", "%a" },
    { "DDD", "%a" },  { "EEEE", "%a" }, { "EEE", "%a" },   { "DD", "%d" },  { "D", "%d" },
    { "HH24", "%H" }, { "HH12", "%H" }, { "HH", "%H" },    { "H", "%H" },   { "SSSSSS", "%f" },
    { "SSS", "%f" },  { "SS", "%S" },   { "AM/PM", "%p" }, { "AM", "%p" },  { "PM", "%p" },
    { "A", "%p" },    { "XXX", "%z" },  { "ZZ", "%z" },    { "Z", "%z" },   { "T", "T" },
    { "'", "" },
};

static const struct token *find_token(const char *at, bool percent_style)
{
    const struct token *tokens = percent_style ? percent_tokens : letter_tokens;
    for (size_t i = 0; i < (percent_style ? COUNT_OF(percent_tokens) : COUNT_OF(letter_tokens)); i++)
        if ((percent_style ? strncmp : strncasecmp)(at, tokens[i].written, strlen(tokens[i].written)) == 0)
            return &tokens[i];
    return NULL;
}

/* Appends the compiled pattern. Gives the first unknown field of the setting, or its end if there is none. */
static const char *translate(const char *setting, struct buffer *pattern)
{
    bool percent_style = strchr(setting, '%') != NULL;
    const char *previous = "";
    while (*setting) {
        const struct token *token = find_token(setting, percent_style);
        if (token) {
            bool is_minute =
                !percent_style && strcmp(token->fields, "%m") == 0 && strcmp(previous, "%H") == 0;
            previous = is_minute ? "%M" : token->fields;
            buffer_add_text(pattern, text_of(previous));
            setting += strlen(token->written);
        } else if (percent_style ? *setting == '%' : is_letter(*setting)) {
            break;
        } else {
            buffer_add_byte(pattern, (uint8_t)*setting++);
        }
    }
    return setting;
}

/* Counts the fields in `pattern` whose letter is one of `fields`. */
static int count_fields(const char *pattern, const char *fields)
{
    int count = 0;
    for (const char *at = pattern; (at = strchr(at, '%')); at++)
        count += strchr(fields, at[1]) != NULL;
    return count;
}

/* Whether the pattern has a whole date, a time or both, and no part twice. */
static bool is_complete(const char *pattern)
{
    if (strstr(pattern, "%s"))
        return strcmp(pattern, "%s") == 0;
    int years = count_fields(pattern, "Yy"), hours = count_fields(pattern, "H");
    int minutes = count_fields(pattern, "M"), seconds = count_fields(pattern, "S");
    return years <= 1 && count_fields(pattern, "mb") == years && count_fields(pattern, "d") == years &&
           hours <= 1 && minutes <= hours && seconds <= minutes && count_fields(pattern, "f") <= seconds &&
           count_fields(pattern, "p") <= hours && years + hours > 0;
}

char *pattern_compile(const char *setting, struct error *err)
{
    CLEANUP(buffer_free) struct buffer pattern = { 0 };
    const char *rest = translate(setting, &pattern);
    if (!*rest && is_complete(buffer_string(&pattern)))
        return string_copy(pattern.data);
    error_set(
        err, ERROR_CONFIG,
        "`date_format` \"%s\" %s%s; use \"DMY\", \"MDY\", \"YMD\" or a pattern such as \"DD/MM/YYYY\" or "
        "\"%%d/%%m/%%Y %%H:%%M\"",
        setting, *rest ? "has an unknown field at " : "lacks or repeats a part of the date or time", rest);
    return NULL;
}

static bool scan_unix_time(struct scanner *scan, struct date_parts *parts)
{
    /* A twelfth digit is far more likely to mean milliseconds than a year after 5000. */
    bool negative = scan_minus(scan);
    uint64_t size = 0;
    if (!scan_digits_onto(scan, 11, &size) || !scan_optional_fraction(scan, parts))
        return false;
    int64_t micros = ((int64_t)size * MICROS_PER_SECOND + parts->micros) * (negative ? -1 : 1) -
                     (int64_t)UNIX_TIME_OF_2000 * MICROS_PER_SECOND;
    parts->epoch_days = (int)floor_divide(micros, MICROS_PER_DAY);
    micros -= parts->epoch_days * MICROS_PER_DAY;
    int seconds = (int)(micros / MICROS_PER_SECOND);
    parts->hour = seconds / 3600;
    parts->minute = seconds / 60 % 60;
    parts->second = seconds % 60;
    parts->micros = (int)(micros % MICROS_PER_SECOND);
    parts->is_unix_time = parts->has_date = parts->has_time = parts->has_offset = true;
    return true;
}

static bool scan_short_year(struct scanner *scan, struct date_parts *parts)
{
    if (!scan_two_digits(scan, &parts->year))
        return false;
    parts->year += parts->year < 69 ? 2000 : 1900; /* as in POSIX */
    return true;
}

/* Without a separator on both sides, "1112024" could be cut in two ways, so the width is fixed. */
static bool scan_padded(struct scanner *scan, const char *field, bool follows_field, int *value)
{
    bool is_packed = follows_field || field[1] == '%';
    return is_packed ? scan_two_digits(scan, value) : scan_short_int(scan, value);
}

/* `field` points at the letter after a percent sign in `pattern`. */
static bool scan_field(struct scanner *scan, const char *pattern, const char *field, struct date_parts *parts)
{
    bool follows_field = field - pattern >= 3 && field[-3] == '%';
    switch (*field) {
    case 'Y':
        return scan_int(scan, 4, &parts->year) == 4;
    case 'y':
        return scan_short_year(scan, parts);
    case 'm':
        return scan_padded(scan, field, follows_field, &parts->month);
    case 'b':
        return scan_month_name(scan, parts);
    case 'd':
        return parts->has_date = scan_padded(scan, field, follows_field, &parts->day);
    case 'a':
        return scan_weekday_name(scan, parts);
    case 'H':
        return parts->has_time = scan_padded(scan, field, follows_field, &parts->hour);
    case 'M':
        return scan_two_digits(scan, &parts->minute);
    case 'S':
        return scan_two_digits(scan, &parts->second) &&
               (strstr(field, "%f") || scan_optional_fraction(scan, parts));
    case 'f':
        return scan_fraction_digits(scan, parts);
    case 'p':
        return scan_am_pm(scan, parts);
    case 'z':
        return scan_zone(scan, parts);
    default:
        return scan_unix_time(scan, parts);
    }
}

bool pattern_read(const char *pattern, struct text text, struct date_parts *parts)
{
    struct scanner scan = start_scan(text);
    *parts = (struct date_parts){ 0 };
    for (const char *at = pattern; *at; at++) {
        if (at_end(&scan))
            return parts->has_date && !parts->has_time && !count_fields(at, "Yymbd");
        bool matches = *at == '%'   ? scan_field(&scan, pattern, ++at, parts)
                       : *at == ' ' ? scan_spaces(&scan) || (at > pattern && at[-1] == ' ')
                                    : scan_byte(&scan, *at);
        if (!matches)
            return false;
    }
    if (parts->has_time || parts->has_offset)
        return at_end(&scan);
    return !is_digit(peek(&scan, 0)) && scan_after_date(&scan, parts);
}
