#include "common/ledger/schema.h"

#include "common/pg/column.h"

#include <xxhash.h>

static const char version_1[] = {
#include "common/ledger/schema_1.sql.inc"
};
static const char version_2[] = {
#include "common/ledger/schema_2.sql.inc"
};
static const char *const migrations[SCHEMA_VERSION] = { version_1, version_2 };

static const char order_sql[] = {
#include "common/ledger/order.sql.inc"
};
static const char pruning_sql[] = {
#include "common/ledger/pruning.sql.inc"
};
static const char runs_sql[] = {
#include "common/ledger/runs.sql.inc"
};
static const char jobs_sql[] = {
#include "common/ledger/jobs.sql.inc"
};
static const char queues_sql[] = {
#include "common/ledger/queues.sql.inc"
};
const char too_many_rejects_sql[] = {
#include "common/ledger/too_many_rejects.sql.inc"
};

/* Functions hold no data, so they need no migrations: they are replaced whenever their text has changed. A
 * file may call those before it. */
static char *functions_sql(void)
{
    return string_format(
        "CREATE OR REPLACE FUNCTION feedd.too_many_rejects(bigint, bigint, bigint, bigint, bigint) "
        "RETURNS text LANGUAGE sql STABLE AS $$ %s $$; %s %s %s %s %s",
        too_many_rejects_sql, order_sql, pruning_sql, runs_sql, jobs_sql, queues_sql);
}

static int64_t functions_hash(void)
{
    PIECE sql = functions_sql();
    return (int64_t)XXH3_64bits(sql, strlen(sql));
}

static bool fail_on_schema(struct error *err)
{
    return err->kind != ERROR_FAILED
               ? false
               : fail(err, ERROR_CONFIG,
                      "cannot use the schema feedd: %s; have its owner CREATE SCHEMA feedd "
                      "AUTHORIZATION this role, or grant the privileges in docs/operations.md",
                      err->message);
}

/* 0 if it does not exist. A version later than this program's is an ERROR_CONFIG. */
static bool schema_version(struct db *db, int64_t *version, struct error *err)
{
    DB_RESULT exists =
        db_script(db, err, "SELECT FROM pg_tables WHERE schemaname = 'feedd' AND tablename = 'version'");
    *version = 0;
    if (!exists || PQntuples(exists) == 0)
        return exists || fail_on_schema(err);
    if (!db_take_int(db_script(db, err, "SELECT max(version) FROM feedd.version"), version))
        return fail_on_schema(err);
    return *version <= SCHEMA_VERSION ||
           fail(err, ERROR_CONFIG, "the schema feedd has version %lld, and this program knows %d; upgrade it",
                (long long)*version, SCHEMA_VERSION);
}

static bool create_if_absent(struct db *db, struct error *err)
{
    /* CREATE SCHEMA IF NOT EXISTS would need the privilege even where the schema has been made for us. */
    return db_done(
        db_script(db, err,
                  "DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'feedd') THEN "
                  "CREATE SCHEMA feedd; END IF; END $$; "
                  "CREATE TABLE feedd.version (version integer PRIMARY KEY)"));
}

/* The functions of a later release stay, or two releases that share the database would replace each other's.
 */
static bool is_current(struct db *db, int64_t *version, bool *current, struct error *err)
{
    *current = false;
    if (!schema_version(db, version, err))
        return false;
    if (*version < SCHEMA_VERSION)
        return true;
    DB_RESULT result =
        db_script(db, err, "SELECT functions, release FROM feedd.version WHERE version = %d", SCHEMA_VERSION);
    if (!result)
        return fail_on_schema(err);
    *current = db_int(result, 0, "functions") == functions_hash() ||
               strverscmp(db_string(result, 0, "release") ?: "", FEEDD_VERSION) > 0;
    return true;
}

static bool upgrade(struct db *db, struct error *err)
{
    int64_t version = 0;
    bool current = false;
    if (!db_done(db_script(db, err,
                           DB_BEGIN "; SELECT pg_advisory_xact_lock(hashtextextended('feedd schema', 0))")) ||
        !is_current(db, &version, &current, err) || (version == 0 && !create_if_absent(db, err)))
        return false;
    for (int64_t next = version; next < SCHEMA_VERSION; next++)
        if (!db_done(db_script(db, err, "%s; INSERT INTO feedd.version VALUES (%lld)", migrations[next],
                               (long long)next + 1)))
            return false;
    PIECE functions = functions_sql();
    return (current || db_done(db_script(db, err,
                                         "%s; UPDATE feedd.version SET functions = '%lld', release = "
                                         "'" FEEDD_VERSION "' WHERE version = %d",
                                         functions, (long long)functions_hash(), SCHEMA_VERSION))) &&
           db_commit(db, err);
}

bool schema_migrate(struct db *db, struct error *err)
{
    int64_t version = 0;
    bool current = false;
    if (!is_current(db, &version, &current, err))
        return false;
    if (current || upgrade(db, err))
        return true;
    bool is_refused = version > 0 && db_failed_with(db, "42501");
    db_rollback(db);
    return is_refused ? fail(err, ERROR_CONFIG,
                             "the schema feedd must be upgraded, which only its owner may do (%s); run "
                             "feeddctl migrate as that role",
                             err->message)
                      : fail_on_schema(err);
}

bool schema_check(struct db *db, int64_t *version, struct error *err)
{
    if (!schema_version(db, version, err))
        return false;
    DB_RESULT lacking =
        db_script(db, err,
                  *version ? "SELECT format('no %%s on %%s', privilege, oid::regclass) AS what "
                             "FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege "
                             "WHERE relnamespace = 'feedd'::regnamespace AND relkind = 'r' AND NOT "
                             "has_table_privilege(oid, privilege)"
                           : "SELECT 'no privilege to create it' AS what WHERE NOT coalesce("
                             "has_schema_privilege(to_regnamespace('feedd')::oid, 'CREATE'), "
                             "has_database_privilege(current_database(), 'CREATE'))");
    if (PQntuples(lacking))
        error_set(err, ERROR_FAILED, "%s", db_string(lacking, 0, "what"));
    return (lacking && !PQntuples(lacking)) || fail_on_schema(err);
}
