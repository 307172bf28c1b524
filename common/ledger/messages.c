#include "common/ledger/messages.h"

#include "common/pg/column.h"

void parked_message_free(struct parked_message *message)
{
    buffer_free(&message->body);
    buffer_free(&message->reason);
}

bool message_park(struct db *db, const char *queue, struct text body, const char *reason, struct error *err)
{
    struct text bytes = body.data ? body : text_of("");
    bool parked = db_done(db_script(db, err, DB_BEGIN "; SELECT feedd.commit_durably()")) &&
                  db_done(db_query(
                      db, err, "INSERT INTO feedd.parked_message (queue, body, reason) VALUES ($1, $2, $3)",
                      DB_TEXT(queue), DB_BYTES(bytes), DB_BYTES(text_of(reason)))) &&
                  db_commit(db, err);
    db_rollback(db);
    return parked;
}

bool messages_find(struct db *db, const struct strings *queues, enum message_kind kind, struct strings *found,
                   struct error *err)
{
    PIECE list = db_text_array(queues);
    DB_RESULT result = db_query(
        db, err,
        "SELECT DISTINCT queue FROM feedd.parked_message WHERE queue = ANY ($1) AND (reason IS NULL) = $2",
        DB_TEXT(list), DB_BOOL(kind == PLAIN_MESSAGES));
    db_add_column(result, "queue", found);
    return result != NULL;
}

static bool keep_message(void *context, struct text values, struct error *err)
{
    (void)err;
    struct parked_message *message = context;
    message->id = (int64_t)load_u64(copy_take_value(&values).data);
    buffer_add_text(&message->body, copy_take_value(&values));
    buffer_add_text(&message->reason, copy_take_value(&values));
    return true;
}

bool message_take(struct db *db, const char *queue, enum message_kind kind, struct parked_message *message,
                  struct error *err)
{
    PIECE name = db_literal(queue);
    PIECE sql = string_format(
        DB_BEGIN "; SET LOCAL idle_in_transaction_session_timeout = 0; SELECT feedd.commit_durably(); "
                 "COPY (DELETE FROM feedd.parked_message WHERE id = ("
                 "  SELECT id FROM feedd.parked_message WHERE queue = %s AND reason IS %s ORDER BY id LIMIT "
                 "1 FOR UPDATE %s)"
                 "  RETURNING id, body, coalesce(reason, '')) TO STDOUT (FORMAT binary)",
        name, kind == PLAIN_MESSAGES ? "NULL" : "NOT NULL",
        kind == PLAIN_MESSAGES ? "NOWAIT" : "SKIP LOCKED");
    message->id = 0;
    message->body.length = message->reason.length = 0;
    if (db_copy_out(db, sql, keep_message, message, err))
        return true;
    return db_failed_with(db, "55P03") &&
           fail(err, ERROR_TRANSIENT, "another consumer is applying earlier messages of %s", queue);
}

bool message_put_back(struct db *db, int64_t id, const char *queue, struct text rest, struct error *err)
{
    return db_done(db_query(
        db, err,
        "INSERT INTO feedd.parked_message (id, queue, body) OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3)",
        DB_INT(id), DB_TEXT(queue), DB_BYTES(rest)));
}
