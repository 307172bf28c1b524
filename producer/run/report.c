/* What is told of a finished import. */
#include "common/base/log.h"
#include "producer/run/import.h"

char *import_json(const struct import *import)
{
    struct json *json = json_new();
    json_open_object(json, NULL);
    summary_to_json(&import->summary, json);
    if (import->options->dry_run) {
        json_bool(json, "dry_run", true);
        samples_to_json(&import->samples, json);
    }
    json_close_object(json);
    return json_finish(json);
}

void import_log(const struct import *import)
{
    const struct summary *summary = &import->summary;
    CLEANUP(freep) char *name = summary_name(summary);
    log_about(summary->run, 0);
    if (import->options->batch)
        log_info("%s is %s", name, summary->status);
    if (summary->error || import->failed)
        log_error("%s: %s", name, summary->error ? summary->error : import->failure.message);
    else if (summary->counts.rejected && summary->run)
        log_warning("%s: %lld of %lld rows rejected; see feeddctl rejects %lld", name,
                    (long long)summary->counts.rejected, (long long)summary->counts.read,
                    (long long)summary->run);
    if (summary_is(summary, "held") && summary->run)
        log_warning("%s: removals are held: %s; see feeddctl status %lld, then approve or cancel it", name,
                    summary->hold, (long long)summary->run);
    if (summary->protected_rows)
        log_warning("%s: %lld missing rows are protected, and stay; see feeddctl status %lld", name,
                    (long long)summary->protected_rows, (long long)summary->run);
    log_about(0, 0);
}

enum exit_status import_status(const struct import *import)
{
    if (import->failed && import->failure.kind == ERROR_CONFIG)
        return EXIT_CONFIG;
    if (import->failed || summary_is(&import->summary, "failed") || summary_is(&import->summary, "cancelled"))
        return EXIT_FAILED;
    return summary_is(&import->summary, "held") ? EXIT_HELD
           : import->summary.counts.rejected    ? EXIT_REJECTS
                                                : EXIT_OK;
}
