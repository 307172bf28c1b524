#include "common/ledger/tallies.h"

#include "common/ledger/run.h"

#include <time.h>
#include <xxhash.h>

enum { RUN_SECONDS = 3600, NUMBER_BITS = 24 };

bool tally_open(struct db *db, const struct resource *resource, const struct resource *finished,
                const struct strings *fields, int64_t retention_ms, int64_t *run, struct error *err)
{
    PIECE settings = finished ? resource_print(finished) : string_copy("");
    PIECE identity =
        string_format("%s %lld %s", resource->name, (long long)time(NULL) / RUN_SECONDS, settings);
    uint64_t token = XXH3_64bits(identity, strlen(identity));
    DB_RESULT found = db_query(db, err, "SELECT id FROM feedd.run WHERE token = $1", DB_INT(token));
    if (!found || PQntuples(found))
        return found && (*run = db_int(found, 0, "id"));
    PIECE names = fields ? db_text_array(fields) : string_copy("{message}");
    DB_RESULT added = db_query(
        db, err,
        "WITH run AS ("
        "  INSERT INTO feedd.run (token, kind, resource, instance, queue, source, target, status, planned, "
        "    chunks, finished_at) "
        "  VALUES ($1, 'messages', $2, '', $3, 'JSON messages', $4, 'completed', true, 0, now()) "
        "  ON CONFLICT (token) DO UPDATE SET progress_at = now() RETURNING id"
        "), plan AS (INSERT INTO feedd.run_plan (id, format, settings, fields) "
        "  SELECT id, $5, $6, $7 FROM run ON CONFLICT DO NOTHING) SELECT id FROM run",
        DB_INT(token), DB_TEXT(resource->name), DB_TEXT(resource->queue),
        DB_TEXT(finished ? finished->table : NULL), DB_INT(CHUNK_FORMAT), DB_TEXT(settings), DB_TEXT(names));
    return added && (*run = db_int(added, 0, "id")) &&
           runs_prune(db, retention_ms, resource->name, &(int64_t){ 0 }, err);
}

bool tally_begin(struct db *db, const struct resource *resource, bool alone, int64_t *numbers,
                 struct error *err)
{
    long long lock = (long long)(XXH3_64bits(resource->queue, strlen(resource->queue)) >> 1);
    DB_RESULT result = db_script(
        db, err, DB_BEGIN "; SELECT feedd.commit_durably(), txid_current(), pg_advisory_xact_lock%s(%lld)",
        alone ? "" : "_shared", lock);
    if (result)
        *numbers = db_int(result, 0, "txid_current") << NUMBER_BITS;
    return result != NULL;
}

bool tally_add(struct db *db, int64_t run, const struct counts *counts, struct error *err)
{
    return db_done(db_query(
        db, err,
        "UPDATE feedd.run SET read = read + $2, inserted = inserted + $3, updated = updated + $4, unchanged "
        "= unchanged + $5, "
        "skipped = skipped + $6, rejected = rejected + $7, finished_at = clock_timestamp() WHERE id = $1",
        DB_INT(run), DB_INT(counts_settled(counts)), DB_INT(counts->inserted), DB_INT(counts->updated),
        DB_INT(counts->unchanged), DB_INT(counts->skipped), DB_INT(counts->rejected)));
}
