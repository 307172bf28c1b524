#include "common/ledger/past.h"

#include "common/pg/column.h"

/* The resource's planned runs before the present one. The next two queries start from it. */
#define EARLIER_RUNS                                                                                         \
    "WITH earlier AS NOT MATERIALIZED (SELECT * FROM feedd.run JOIN feedd.run_plan USING (id) "              \
    "LEFT JOIN feedd.run_removal USING (id) WHERE resource = $1 AND instance = $2 AND target = $3 AND id < " \
    "$4) "

static const char filled_sql[] = EARLIER_RUNS
    "SELECT DISTINCT unnest(filled) AS name FROM earlier WHERE id >= (SELECT coalesce(max(id), 0) "
    "FROM earlier WHERE filled IS NOT NULL AND status IN ('completed', 'held') AND rejected = 0)";

/* A run that has ended well with `former` set has looked at all the values before it. */
static const char constants_sql[] = EARLIER_RUNS
    ", recent AS (SELECT owner, former FROM earlier WHERE id >= (SELECT coalesce(max(id), 0) "
    "  FROM earlier WHERE former IS NOT NULL AND read > 0 AND status IN ('completed', 'held'))) "
    "SELECT name, value, bool_or(changes) AS changes FROM ("
    "  SELECT key, value, false FROM recent, jsonb_each_text(owner) UNION ALL "
    "  SELECT former[i], former[i + 1], true FROM recent, generate_series(1, cardinality(former), 2) AS i"
    ") constants (name, value, changes) GROUP BY 1, 2 ORDER BY 1, 2";

static const char inserter_sql[] = {
#include "common/ledger/inserter.sql.inc"
};

/* `*result` stays NULL where there is no ledger. The two lists are NULL, or the fifth and sixth parameter. */
static bool ask(struct past past, const char *sql, const char *neighbours, const char *owner,
                PGresult **result, struct error *err)
{
    /* A dry run neither creates nor upgrades the ledger. */
    if (past.is_dry_run) {
        DB_RESULT ledger =
            db_script(past.db, err,
                      "SELECT FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid "
                      "WHERE (nspname, relname) = ('feedd', 'run_removal') AND "
                      "has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')");
        if (!PQntuples(ledger))
            return ledger != NULL;
    }
    const struct db_param params[] = {
        DB_TEXT(past.resource->name), DB_TEXT(past.resource->instance ?: ""),
        DB_TEXT(past.table),          DB_INT(past.is_dry_run ? INT64_MAX : past.run),
        DB_TEXT(neighbours),          DB_TEXT(owner)
    };
    *result = db_query_params(past.db, sql, params, COUNT_OF(params) - !neighbours - !owner, err);
    return *result != NULL;
}

bool past_filled_columns(struct past past, struct strings *columns, struct error *err)
{
    DB_RESULT result = NULL;
    bool asked = ask(past, filled_sql, NULL, NULL, &result, err);
    db_add_column(result, "name", columns);
    return asked;
}

bool past_constants(struct past past, const struct strings *present, struct constants *constants,
                    struct error *err)
{
    DB_RESULT result = NULL;
    bool asked = !present->count || ask(past, constants_sql, NULL, NULL, &result, err);
    for (int i = 0; i < PQntuples(result); i++) {
        const char *name = db_string(result, i, "name"), *value = db_string(result, i, "value");
        for (size_t j = 0; j < present->count; j += 2) {
            if (strcmp(present->items[j], name) != 0)
                continue;
            if (db_bool(result, i, "changes"))
                strings_intern(&constants->changing, name);
            if (strcmp(present->items[j + 1], value) != 0)
                strings_add_pair(&constants->values, name, value);
        }
    }
    return asked;
}

void constants_free(struct constants *constants)
{
    strings_free(&constants->values);
    strings_free(&constants->changing);
}

bool past_inserter(struct past past, const struct strings *neighbours, const struct strings *owner,
                   char **name, struct error *err)
{
    PIECE labels = db_text_array(neighbours);
    PIECE pairs = db_text_array(owner);
    DB_RESULT result = NULL;
    bool asked = ask(past, inserter_sql, labels, pairs, &result, err);
    *name = PQntuples(result) ? db_string_copy(result, 0, "name") : NULL;
    return asked;
}
