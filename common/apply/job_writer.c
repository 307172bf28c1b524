#include "common/apply/job_writer.h"

#include "common/ledger/deferred.h"

static void refuse(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict)
{
    struct job_writer *writer = (struct job_writer *)outcome;
    if (!in_conflict || writer->conflicts == CONFLICTS_ARE_REJECTED) {
        rejects_add(&writer->rejects, writer->loop.db, writer->run, row->ordinal, row->line, row->record,
                    fault);
        outcome->counts.rejected++;
    } else if (writer->conflicts == CONFLICTS_ARE_DEFERRED) {
        deferred_add(&writer->deferred, writer->run, row->ordinal, row->hint == ROW_CONTESTED, row->record);
        writer->deferred_count++;
    } else {
        buffer_list(&writer->stuck, ",", "%llu", (unsigned long long)row->ordinal);
    }
}

static bool store_refused(struct write_loop *loop, struct error *err)
{
    struct job_writer *writer = (struct job_writer *)loop;
    return rejects_store(&writer->rejects, loop->db, err) && deferred_store(&writer->deferred, loop->db, err);
}

struct job_writer job_writer_start(const struct target *target, struct db *db, enum conflicts conflicts)
{
    return (struct job_writer){
        { { .refuse = refuse }, target->writer, target->converter, db, .store_refused = store_refused },
        target->run.number,
        .conflicts = conflicts
    };
}

void job_writer_free(struct job_writer *writer)
{
    write_loop_free(&writer->loop);
    rejects_free(&writer->rejects);
    buffer_free(&writer->deferred);
    buffer_free(&writer->stuck);
}
