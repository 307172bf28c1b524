#include "common/read/csv/simple.h"

#include "common/read/feed.h"

static const char *find(const char *at, const char *end, char byte)
{
    return memchr(at, byte, (size_t)(end - at)) ?: end;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static struct text unpadded(const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return (struct text){ start, (size_t)(end - start) };
}

bool split_simple_line(struct dialect dialect, struct text line, struct row *row)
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
        row->cells[count] = is_quoted ? (struct text){ at + 1, (size_t)(stop - at - 1) } : unpadded(at, stop);
        content += row->cells[count++].length;
        if (is_quoted)
            quote = find(++stop, end, dialect.quote);
    }
    row->count = content ? count : 0;
    return content;
}
