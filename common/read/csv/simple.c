#include "common/read/csv/simple.h"

#include "common/read/scan.h"

static const char *find(const char *at, const char *end, char byte)
{
    return memchr(at, byte, (size_t)(end - at)) ?: end;
}

bool split_simple_line(struct dialect dialect, struct text line, struct tabular_row *row)
{
    const char *end = line.data + line.length,
               *quote = dialect.quote ? find(line.data, end, dialect.quote) : end;
    size_t count = 0, content = 0;
    for (const char *at = line.data, *stop; at <= end; at = stop + 1) {
        bool is_quoted = at == quote && at < end;
        stop = find(at + is_quoted, end, (char)(is_quoted ? dialect.quote : dialect.delimiter));
        if (count == FEED_MAX_FIELDS ||
            (is_quoted ? stop == end || (stop + 1 < end && stop[1] != dialect.delimiter) : quote < stop))
            return false;
        row->cells[count] = is_quoted ? text_between(at + 1, stop) : without_padding(text_between(at, stop));
        content += row->cells[count++].length;
        if (is_quoted)
            quote = find(++stop, end, dialect.quote);
    }
    row->count = content ? count : 0;
    return content;
}
