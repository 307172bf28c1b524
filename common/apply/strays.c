#include "common/apply/strays.h"

#include "common/base/log.h"
#include "common/ledger/jobs.h"

static bool record_stray(void *db, const struct message *letter, bool *discard, struct error *err)
{
    struct chunk_header header;
    bool is_dead = false;
    *discard = false;
    if (!chunk_read_header(letter->body, &header, &(struct error){ 0 }))
        return true;
    const char *reason = letter->reason ?: "another consumer of the queue dead-lettered the chunk";
    if (!chunk_dead_letter_stray(db, &header, letter->body, reason, &is_dead, err))
        return false;
    if (is_dead)
        log_error("run %lld, chunk %u is dead-lettered: %s", (long long)header.run.number, header.number,
                  reason);
    return true;
}

bool strays_record(struct inspector *inspector, struct db *db, const char *queue, struct error *err)
{
    CLEANUP(freep) char *error_queue = string_format("%s" ERROR_QUEUE_SUFFIX, queue);
    return inspector_browse(inspector, error_queue, record_stray, db, err);
}
