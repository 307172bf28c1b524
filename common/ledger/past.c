#include "common/ledger/past.h"

#include "common/map/footprint.h"

/* The resource's planned runs before the present one. The next two queries start from it. */
#define EARLIER_RUNS                                                                                   \
    "WITH earlier AS NOT MATERIALIZED (SELECT * FROM feedd.run WHERE resource = $1 AND instance = $2 " \
    "AND target = $3 AND id < $4 AND settings IS NOT NULL) "

static const char filled_sql[] = EARLIER_RUNS
    "SELECT DISTINCT unnest(filled) AS name FROM earlier WHERE id >= (SELECT coalesce(max(id), 0) "
    "FROM earlier WHERE filled IS NOT NULL AND status IN ('completed', 'held') AND rejected = 0)";

/* A run that has landed with `former` set has looked at all the values before it. */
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

/* A dry run neither creates nor upgrades the ledger. */
static bool has_ledger(struct past past, bool *has, struct error *err)
{
    DB_RESULT result =
        past.run ? NULL
                 : db_script(past.db, err,
                             "SELECT FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid "
                             "JOIN pg_attribute ON attrelid = c.oid "
                             "WHERE (nspname, relname, attname) = ('feedd', 'run', 'former') AND "
                             "has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')");
    *has = past.run || PQntuples(result);
    return past.run || result;
}

/* `*result` stays NULL where there is no ledger. The two lists are NULL, or the fifth and sixth parameter. */
static bool ask(struct past past, const char *sql, const char *neighbours, const char *owner,
                PGresult **result, struct error *err)
{
    bool has = false;
    const struct db_param params[] = { DB_TEXT(past.resource->name), DB_TEXT(past.resource->instance ?: ""),
                                       DB_TEXT(past.table->sql),     DB_INT(past.run ?: INT64_MAX),
                                       DB_TEXT(neighbours),          DB_TEXT(owner) };
    return has_ledger(past, &has, err) &&
           (!has ||
            (*result = db_query_params(past.db, sql, params, COUNT_OF(params) - !neighbours - !owner, err)));
}

bool past_filled_columns(struct past past, struct strings *columns, struct error *err)
{
    DB_RESULT result = NULL;
    bool asked = ask(past, filled_sql, NULL, NULL, &result, err);
    for (int i = 0; i < PQntuples(result); i++)
        strings_add(columns, db_string(result, i, "name"));
    return asked;
}

static bool may_change(const struct mapping *mapping, const struct mapped_column *mapped)
{
    return !mapped->key && mapped->settings->owns == OWNS_UNSET &&
           column_owns(mapped->settings, &mapping->resource->missing);
}

bool past_constants(struct past past, const struct mapping *mapping, struct constants *constants,
                    struct error *err)
{
    bool has_any = false;
    EACH_MAPPED (mapped, mapping)
        has_any |= may_change(mapping, mapped);
    DB_RESULT result = NULL;
    bool asked = !has_any || ask(past, constants_sql, NULL, NULL, &result, err);
    for (int i = 0; i < PQntuples(result); i++) {
        const char *name = db_string(result, i, "name"), *value = db_string(result, i, "value");
        const struct mapped_column *mapped = mapping_find(mapping, name);
        if (!mapped || !may_change(mapping, mapped))
            continue;
        if (db_bool(result, i, "changes"))
            strings_intern(&constants->changing, name);
        if (strcmp(value, mapped->settings->value) == 0)
            continue;
        strings_add(&constants->values, name);
        strings_add(&constants->values, value);
    }
    return asked;
}

bool past_inserter(struct past past, const struct strings *neighbours, char **name, struct error *err)
{
    CLEANUP(footprint_free) struct footprint footprint = footprint_of(past.resource, past.table);
    PIECE list = db_text_array(neighbours);
    PIECE owner = db_text_array(&footprint.owner);
    DB_RESULT result = NULL;
    bool asked = past.resource->missing.scope || ask(past, inserter_sql, list, owner, &result, err);
    *name = PQntuples(result) ? db_string_copy(result, 0, "name") : NULL;
    return asked;
}
