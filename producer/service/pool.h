/* A few database connections for the requests' threads. */
#pragma once

#include "common/config/config.h"
#include "common/pg/db.h"

struct pool;

struct pool *pool_new(const struct config *config, size_t size);

/* Its connections are made anew as they are borrowed. */
void pool_configure(struct pool *pool, const struct config *config);
void pool_free(struct pool *pool);

struct loan {
    struct pool *pool;
    const struct config *config;
    struct db *db; /* NULL if the schema feedd cannot be used */
};

/* Waits for a free one. */
struct loan pool_borrow(struct pool *pool, struct error *err);
void pool_return(struct loan *loan);
#define LOAN CLEANUP(pool_return) struct loan
