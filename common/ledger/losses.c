#include "common/ledger/losses.h"

void losses_add_rows(struct losses *losses, const PGresult *result)
{
    for (int i = 0; i < PQntuples(result) && db_string(result, i, "loser"); i++)
        *APPEND(losses->items, losses->count) = (struct loss){
            .table = db_string_copy(result, i, "loser"),
            .deleted = db_int(result, i, "deleted"),
            .cleared = db_int(result, i, "cleared"),
        };
}

const struct loss *losses_find(const struct losses *losses, const char *table)
{
    for (size_t i = 0; i < losses->count; i++)
        if (strcmp(losses->items[i].table, table) == 0)
            return &losses->items[i];
    return NULL;
}

void losses_free(struct losses *losses)
{
    for (size_t i = 0; i < losses->count; i++)
        free(losses->items[i].table);
    free(losses->items);
    *losses = (struct losses){ 0 };
}

char *loss_describe(const struct loss *loss)
{
    SQL parts = { 0 };
    if (loss->deleted)
        buffer_list(&parts, " and ", "%lld rows", (long long)loss->deleted);
    if (loss->cleared)
        buffer_list(&parts, " and ", "the references of %lld rows", (long long)loss->cleared);
    return string_format("%s of table %s", buffer_string(&parts), loss->table);
}
