#include "common/value/pattern.h"

#include <strings.h>

struct token {
    const char *written, *fields;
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

static bool has_field(const char *pattern, char field)
{
    return strstr(pattern, (char[]){ '%', field, '\0' }) != NULL;
}

static const struct token *find_token(const char *at, bool percent_style)
{
    const struct token *tokens = percent_style ? percent_tokens : letter_tokens;
    for (size_t i = 0; i < (percent_style ? COUNT_OF(percent_tokens) : COUNT_OF(letter_tokens)); i++)
        if ((percent_style ? strncmp : strncasecmp)(at, tokens[i].written, strlen(tokens[i].written)) == 0)
            return &tokens[i];
    return NULL;
}

/* Returns where the setting stops making sense: its end, if all is well. */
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

/* How often any of `fields` occurs. */
static int count_fields(const char *pattern, const char *fields)
{
    int count = 0;
    for (const char *at = pattern; (at = strchr(at, '%')); at++)
        count += strchr(fields, at[1]) != NULL;
    return count;
}

/* A whole date, a time, or both; and nothing twice. */
static bool is_complete(const char *pattern)
{
    if (has_field(pattern, 's'))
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

static bool scan_unix_time(struct scan *scan, struct written *written)
{
    /* A twelfth digit is far more likely to mean milliseconds than a year after 5000. */
    bool negative = scan_minus(scan);
    uint64_t size = 0;
    if (!scan_digits_onto(scan, 11, &size) || !scan_optional_fraction(scan, written))
        return false;
    int64_t micros = ((int64_t)size * MICROS_PER_SECOND + written->micros) * (negative ? -1 : 1) -
                     (int64_t)UNIX_TIME_OF_2000 * MICROS_PER_SECOND;
    written->epoch_days = (int)floor_divide(micros, MICROS_PER_DAY);
    micros -= written->epoch_days * MICROS_PER_DAY;
    int seconds = (int)(micros / MICROS_PER_SECOND);
    written->hour = seconds / 3600;
    written->minute = seconds / 60 % 60;
    written->second = seconds % 60;
    written->micros = (int)(micros % MICROS_PER_SECOND);
    written->is_unix_time = written->has_date = written->has_time = written->has_offset = true;
    return true;
}

static bool scan_short_year(struct scan *scan, struct written *written)
{
    if (!scan_two_digits(scan, &written->year))
        return false;
    written->year += written->year < 69 ? 2000 : 1900; /* as in POSIX */
    return true;
}

/* Without a separator on both sides, "1112024" could be cut in two ways, so the width is fixed. */
static bool scan_padded(struct scan *scan, const char *field, bool follows_field, int *value)
{
    bool is_packed = follows_field || field[1] == '%';
    return is_packed ? scan_two_digits(scan, value) : scan_short_int(scan, value);
}

/* `field` points at the letter after a percent sign in `pattern`. */
static bool scan_field(struct scan *scan, const char *pattern, const char *field, struct written *written)
{
    bool follows_field = field - pattern >= 3 && field[-3] == '%';
    switch (*field) {
    case 'Y':
        return scan_int(scan, 4, &written->year) == 4;
    case 'y':
        return scan_short_year(scan, written);
    case 'm':
        return scan_padded(scan, field, follows_field, &written->month);
    case 'b':
        return scan_month_name(scan, written);
    case 'd':
        return written->has_date = scan_padded(scan, field, follows_field, &written->day);
    case 'a':
        return scan_weekday_name(scan, written);
    case 'H':
        return written->has_time = scan_padded(scan, field, follows_field, &written->hour);
    case 'M':
        return scan_two_digits(scan, &written->minute);
    case 'S':
        return scan_two_digits(scan, &written->second) &&
               (has_field(field, 'f') || scan_optional_fraction(scan, written));
    case 'f':
        return scan_fraction_digits(scan, written);
    case 'p':
        return scan_am_pm(scan, written);
    case 'z':
        return scan_zone(scan, written);
    default:
        return scan_unix_time(scan, written);
    }
}

bool pattern_read(const char *pattern, struct text text, struct written *written)
{
    struct scan scan = start_scan(text);
    *written = (struct written){ 0 };
    for (const char *at = pattern; *at; at++) {
        if (at_end(&scan))
            return written->has_date && !written->has_time && !count_fields(at, "Yymbd");
        bool matches = *at == '%'   ? scan_field(&scan, pattern, ++at, written)
                       : *at == ' ' ? scan_spaces(&scan) || (at > pattern && at[-1] == ' ')
                                    : scan_byte(&scan, *at);
        if (!matches)
            return false;
    }
    if (written->has_time || written->has_offset)
        return at_end(&scan);
    return !is_digit(peek(&scan, 0)) && scan_after_date(&scan, written);
}
