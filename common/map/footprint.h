/* Which rows and columns a resource writes, as far as its settings tell before a feed is read. */
#pragma once

#include "common/config/config.h"
#include "common/pg/table.h"

struct footprint {
    /* Name, value, name, value...: the constants, matches and scope that make a row its own. Resources that
     * have different values under one name write different rows. */
    struct strings owner;
    struct strings key_owner; /* the part of that which is in the key, and so stays with a row */
    struct strings columns;   /* that it may update; none if the feed's fields decide */
};

struct footprint footprint_of(const struct resource *resource, const struct table *table);
void footprint_free(struct footprint *footprint);

/* Whether a row of the first can become the second's, on the same table, by an update. */
bool footprint_may_lose_rows(const struct footprint *loser, const struct footprint *taker);

/* Whether `other`, if it writes the same table, may insert rows that `remover` would take for its own. */
bool footprint_may_insert_into(const struct resource *other, const struct resource *remover);

/*
 * Adds the resource_label of each resource for which that is true: its "neighbours". The ledger knows which
 * of them really write the table.
 */
void footprint_neighbours(const struct resource *remover, const struct resources *all,
                          struct strings *labels);
