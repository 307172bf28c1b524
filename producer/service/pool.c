#include "producer/service/pool.h"

#include "common/ledger/schema.h"

#include <pthread.h>
#include <stdatomic.h>

struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t returned;
    atomic_bool is_migrated;
    const struct config *_Atomic config;
    size_t free_count;
    struct loan free[];
};

struct pool *pool_new(const struct config *config, size_t size)
{
    struct pool *pool = allocate(1, sizeof *pool + size * sizeof(struct loan));
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->returned, NULL);
    pool->config = config;
    pool->free_count = size;
    return pool;
}

void pool_configure(struct pool *pool, const struct config *config)
{
    pool->config = config;
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->free_count; i++)
        db_freep(&pool->free[i].db);
    free(pool);
}

/* The server may have restarted since the connection's last use, which is no reason to refuse a request. */
static bool make_ready(struct pool *pool, struct db *db, struct error *err)
{
    if (pool->is_migrated && db_done(db_script(db, err, "SELECT FROM feedd.version")))
        return true;
    bool is_migrated = schema_migrate(db, err);
    pool->is_migrated = is_migrated;
    return is_migrated;
}

struct loan pool_borrow(struct pool *pool, struct error *err)
{
    pthread_mutex_lock(&pool->mutex);
    while (!pool->free_count)
        pthread_cond_wait(&pool->returned, &pool->mutex);
    struct loan loan = pool->free[--pool->free_count];
    pthread_mutex_unlock(&pool->mutex);
    const struct config *config = pool->config;
    if (loan.config != config) {
        db_freep(&loan.db);
        loan = (struct loan){ pool, config,
                              db_new(config->database, config->broker.heartbeat_ms,
                                     (struct waiter){ .tick = stop_tick }) };
    }
    if (make_ready(pool, loan.db, err))
        return loan;
    pool_return(&loan);
    if (err->kind != ERROR_STOPPED)
        err->kind = ERROR_TRANSIENT;
    return (struct loan){ 0 };
}

void pool_return(struct loan *loan)
{
    if (!loan->db)
        return;
    db_rollback(loan->db);
    pthread_mutex_lock(&loan->pool->mutex);
    loan->pool->free[loan->pool->free_count++] = *loan;
    loan->db = NULL;
    pthread_cond_signal(&loan->pool->returned);
    pthread_mutex_unlock(&loan->pool->mutex);
}
