#include "common/report/summary.h"

#include "common/pg/column.h"

static const char summary_sql[] = {
#include "common/report/summary.sql.inc"
};

bool summary_load(struct db *db, int64_t run, struct summary *summary, struct error *err)
{
    DB_RESULT result = db_query(db, err, summary_sql, DB_INT(run));
    if (!result)
        return false;
    if (PQntuples(result) == 0)
        return fail(err, ERROR_FAILED, "there is no run %lld; feeddctl status lists recent ones",
                    (long long)run);
    summary_free(summary);
    *summary = (struct summary){
        .run = run,
        .resource = db_string_copy(result, 0, "resource"),
        .instance = db_string_copy(result, 0, "instance"),
        .is_dry_run = db_bool(result, 0, "is_dry_run"),
        .stored_json = db_string_copy(result, 0, "summary"),
        .request = db_int(result, 0, "request"),
        .is_written = db_bool(result, 0, "written"),
        .missing = db_int(result, 0, "missing"),
        .protected_rows = db_int(result, 0, "protected"),
        .hold = db_string_copy(result, 0, "hold"),
        .status = db_string_copy(result, 0, "status"),
        .error = db_string_copy(result, 0, "error"),
        .source = db_string_copy(result, 0, "source"),
        .table = db_string_copy(result, 0, "target"),
        .started_at = db_string_copy(result, 0, "started"),
        .finished_at = db_string_copy(result, 0, "finished"),
        .seconds = strtod(db_string(result, 0, "seconds"), NULL),
        .conflicts = db_int(result, 0, "conflicts"),
        .sent = db_int(result, 0, "sent"),
        .waiting_for = db_int(result, 0, "blocker"),
        .dead_chunks = db_int(result, 0, "dead_chunks"),
        .dead_reason = db_string_copy(result, 0, "dead_reason"),
    };
#define LOAD(name) summary->counts.name = db_int(result, 0, #name);
    EACH_COUNT(LOAD)
#undef LOAD
    db_add_column(result, "field", &summary->unmatched);
    db_add_column(result, "key", &summary->sample);
    db_add_column(result, "conflict", &summary->conflict_sample);
    losses_add_rows(&summary->losses, result);
    return true;
}

void summary_add_group(struct summary *summary, const struct reject_group *group)
{
    for (struct reject_group *like = summary->groups; like < summary->groups + summary->group_count; like++) {
        if (strcmp(like->reason, group->reason) == 0 &&
            strcmp(like->column ? like->column : "", group->column ? group->column : "") == 0) {
            like->count += group->count;
            return;
        }
    }
    if (summary->group_count < SUMMARY_MOST_GROUPS)
        *APPEND(summary->groups, summary->group_count) =
            (struct reject_group){ string_copy(group->column), string_copy(group->reason),
                                   string_copy(group->example), group->count, group->first_line };
}

bool summary_load_groups(struct db *db, struct summary *summary, struct error *err)
{
    if (!summary->counts.rejected)
        return true;
    DB_RESULT result =
        db_query(db, err,
                 "SELECT g.*, line, error FROM (SELECT column_name, reason, count(*), min(ordinal) "
                 "  FROM feedd.reject WHERE run = $1 GROUP BY 1, 2 ORDER BY 3 DESC, 4 LIMIT $2) g "
                 "JOIN feedd.reject ON run = $1 AND ordinal = g.min ORDER BY 3 DESC, 4",
                 DB_INT(summary->run), DB_INT(SUMMARY_MOST_GROUPS));
    for (int i = 0; i < PQntuples(result); i++)
        *APPEND(summary->groups, summary->group_count) = (struct reject_group){
            .column = db_string_copy(result, i, "column_name"),
            .reason = db_string_copy(result, i, "reason"),
            .example = db_string_copy(result, i, "error"),
            .count = db_int(result, i, "count"),
            .first_line = db_int(result, i, "line"),
        };
    return result != NULL;
}

void summary_free(struct summary *summary)
{
    char *strings[] = { summary->resource, summary->status,     summary->error,       summary->source,
                        summary->table,    summary->started_at, summary->finished_at, summary->dead_reason,
                        summary->instance, summary->hold,       summary->stored_json };
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    for (size_t i = 0; i < summary->group_count; i++) {
        free(summary->groups[i].column);
        free(summary->groups[i].reason);
        free(summary->groups[i].example);
    }
    free(summary->groups);
    strings_free(&summary->unmatched);
    strings_free(&summary->sample);
    strings_free(&summary->conflict_sample);
    losses_free(&summary->losses);
    *summary = (struct summary){ 0 };
}

bool summary_is(const struct summary *summary, const char *status)
{
    return strcmp(summary->status, status) == 0;
}

static void json_run(struct json *json, const char *name, int64_t run)
{
    if (run)
        json_integer(json, name, run);
    else
        json_string(json, name, NULL);
}

static void groups_to_json(const struct summary *summary, struct json *json)
{
    json_open_array(json, "reject_groups");
    for (const struct reject_group *group = summary->groups; group < summary->groups + summary->group_count;
         group++) {
        json_open_object(json, NULL);
        json_string(json, "column", group->column);
        json_string(json, "reason", group->reason);
        json_integer(json, "count", group->count);
        json_integer(json, "first_line", group->first_line);
        json_string(json, "example", group->example);
        json_close_object(json);
    }
    json_close_array(json);
}

static void losses_to_json(const struct losses *losses, struct json *json)
{
    json_open_array(json, "losses");
    for (const struct loss *loss = losses->items; loss < losses->items + losses->count; loss++) {
        json_open_object(json, NULL);
        json_string(json, "table", loss->table);
        json_integer(json, "deleted", loss->deleted);
        json_integer(json, "cleared", loss->cleared);
        json_close_object(json);
    }
    json_close_array(json);
}

void counts_to_json(const struct counts *counts, bool is_complete, struct json *json)
{
#define PUT(name) json_integer(json, #name, counts->name);
    EACH_COUNT(PUT)
#undef PUT
    json_integer(json, "processed", counts_settled(counts));
    json_integer(json, "total", counts->read);
    json_integer(json, "percent", counts_percent(counts, is_complete));
}

void summary_to_json(const struct summary *summary, struct json *json)
{
    json_run(json, "run", summary->run);
    json_string(json, "resource", summary->resource);
    json_string(json, "instance", summary->instance);
    json_string(json, "status", summary->status);
    json_string(json, "error", summary->error);
    counts_to_json(&summary->counts, summary_is(summary, "completed") || summary_is(summary, "held"), json);
    json_string(json, "phase", summary->is_written ? "removals" : "rows");
    json_number(json, "seconds", summary->seconds);
    json_run(json, "batch", summary->request);
    json_integer(json, "sent", summary->sent);
    json_run(json, "waiting_for", summary->waiting_for);
    json_integer(json, "dead_chunks", summary->dead_chunks);
    json_string(json, "dead_reason", summary->dead_reason);
    json_string(json, "source", summary->source);
    json_string(json, "table", summary->table);
    json_string(json, "started_at", summary->started_at);
    json_string(json, "finished_at", summary->finished_at);
    json_strings(json, "unmatched_fields", &summary->unmatched);
    json_integer(json, "missing", summary->missing);
    json_integer(json, "protected", summary->protected_rows);
    json_string(json, "hold", summary->hold);
    json_strings(json, "missing_sample", &summary->sample);
    json_integer(json, "conflicts", summary->conflicts);
    json_strings(json, "conflict_sample", &summary->conflict_sample);
    losses_to_json(&summary->losses, json);
    groups_to_json(summary, json);
}

char *summary_name(const struct summary *summary)
{
    CLEANUP(buffer_free) struct buffer name = { 0 };
    if (summary->run)
        buffer_printf(&name, "run %lld of ", (long long)summary->run);
    buffer_printf(&name, "%s%s%s", summary->resource, summary->instance ? "/" : "",
                  summary->instance ? summary->instance : "");
    return string_copy(buffer_string(&name));
}

static void print_removals(const struct summary *summary)
{
    if (summary->hold)
        printf("  removals %s held: %s\n",
               !summary->run                 ? "would be"
               : summary_is(summary, "held") ? "are"
                                             : "were",
               summary->hold);
    for (size_t i = 0; i < summary->losses.count; i++) {
        PIECE loss = loss_describe(&summary->losses.items[i]);
        printf("  the removals %s %s\n", summary->run && !summary->hold ? "also took" : "would also take",
               loss);
    }
    if (summary->protected_rows)
        printf("  %lld missing rows stay, since a foreign key, constraint or trigger protects them\n",
               (long long)summary->protected_rows);
    for (size_t i = 0; i < summary->sample.count; i++)
        printf("  %s: %s\n", summary->protected_rows ? "stays" : "would go",
               TEXT_SHOW(text_of(summary->sample.items[i])));
}

void summary_print(const struct summary *summary, bool with_error)
{
    CLEANUP(buffer_free) struct buffer counts = { 0 };
#define PUT(name)                                                               \
    if (summary->counts.name || &summary->counts.name == &summary->counts.read) \
        buffer_list(&counts, ", ", "%lld " #name, (long long)summary->counts.name);
    EACH_COUNT(PUT)
#undef PUT
    CLEANUP(freep) char *name = summary_name(summary);
    printf("%s: %s, %s (%.1f s)\n", name, summary->status, buffer_string(&counts), summary->seconds);
    if (summary->error && with_error)
        printf("  %s\n", summary->error);
    if (summary->waiting_for)
        printf("  it waits for run %lld to end\n", (long long)summary->waiting_for);
    print_removals(summary);
    if (summary->conflicts)
        printf("  %lld superseded rows conflict with the last row for their key; does the key need another "
               "column?\n",
               (long long)summary->conflicts);
    for (size_t i = 0; i < summary->conflict_sample.count; i++)
        printf("  %s\n", summary->conflict_sample.items[i]);
    if (summary->dead_chunks && !summary->error)
        printf("  %lld dead-lettered so far: %s\n", (long long)summary->dead_chunks, summary->dead_reason);
    for (const struct reject_group *group = summary->groups; group < summary->groups + summary->group_count;
         group++) {
        printf("  line %lld%s%s: %s", (long long)group->first_line, group->column ? ", " : "",
               group->column ? group->column : "", group->example);
        printf(group->count > 1 ? " (and %lld more like it)\n" : "\n", (long long)group->count - 1);
    }
}
