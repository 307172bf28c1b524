#include "common/report/progress.h"

#include <sys/param.h>

int64_t progress_done(const struct summary *summary)
{
    if (summary->is_written)
        return summary->counts.removed + summary->protected_rows;
    return summary->sent - (summary->counts.read - counts_settled(&summary->counts));
}

char *progress_bar(const struct summary *summary, double rows_per_second)
{
    static const char full[] = "########################", empty[] = "------------------------";
    int64_t done = progress_done(summary), rows = summary->is_written ? summary->missing : summary->sent,
            total = MAX(rows, 1);
    int filled = (int)(done * (int64_t)(sizeof full - 1) / total);
    CLEANUP(buffer_free) struct buffer line = { 0 };
    buffer_printf(&line, "%s%s [%.*s%s] %3d%% %lld/%lld", summary->resource,
                  summary->is_written ? " removals" : "", filled, full, empty + filled,
                  (int)(done * 100 / total), (long long)done, (long long)rows);
    if (summary->waiting_for)
        buffer_printf(&line, ", after run %lld", (long long)summary->waiting_for);
    else if (rows_per_second > 0)
        buffer_printf(&line, ", %.0f/s, %.0f s left", rows_per_second,
                      (double)(total - done) / rows_per_second);
    return string_copy(buffer_string(&line));
}
