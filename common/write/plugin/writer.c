/* The writer that hands rowsets to a plugin. */
#include "common/write/writer.h"
#include "common/base/handoff.h"
#include "common/map/plugin_table.h"
#include "common/value/print.h"

struct by_plugin {
    struct writer base;
    const struct mapping *mapping;
    int64_t run;
    struct plugin *plugin;
    struct feedd_column *columns;
};

struct call {
    struct feedd_batch rowset; /* first, so that `reject` finds the rest */
    const struct by_plugin *writer;
    struct feedd_row *rows;
    struct feedd_value *values;
    struct buffer texts;
    struct verdict {
        const struct mapped_column *column;
        char *reason;
    } * verdicts;
};

static void call_free(struct call *call)
{
    for (size_t i = 0; i < call->rowset.row_count; i++)
        free(call->verdicts[i].reason);
    free(call->verdicts);
    free(call->rows);
    free(call->values);
    buffer_free(&call->texts);
}

static void reject(const struct feedd_batch *rowset, size_t row, const char *column, const char *reason)
{
    const struct call *call = (const struct call *)rowset;
    if (row < rowset->row_count && !call->verdicts[row].reason)
        call->verdicts[row] = (struct verdict){ column ? mapping_find(call->writer->mapping, column) : NULL,
                                                string_copy(reason ? reason : "the writer gave no reason") };
}

static void add_text(const struct mapped_column *mapped, enum feedd_type type, struct text bytes,
                     struct buffer *texts)
{
    size_t start = texts->length;
    if (type == FEEDD_BOOLEAN)
        buffer_add_text(texts, text_of(bytes.data[0] ? "true" : "false"));
    else if (!value_print(mapped->stored->codec, bytes, texts))
        buffer_add_text(texts, bytes);
    char *space = type == FEEDD_TIMESTAMP ? memchr(texts->data + start, ' ', texts->length - start) : NULL;
    if (space && texts->data[texts->length - 1] == '0') {
        *space = 'T';
        texts->length -= strlen("+00");
        buffer_add_byte(texts, 'Z');
    }
}

static void fill(struct call *call, const struct rowset *rowset)
{
    const struct mapping *mapping = call->writer->mapping;
    struct feedd_value *value = call->values;
    for (size_t i = 0; i < rowset->count; i++) {
        call->rows[i] = (struct feedd_row){ rowset->rows[i].line, value };
        struct text values = rowset_values(rowset, &rowset->rows[i]);
        for (size_t j = 0; j < mapping->column_count; j++, value++) {
            enum feedd_type type = call->rowset.columns[j].type;
            struct text bytes = copy_take_value(&values);
            size_t start = call->texts.length;
            if (!bytes.data)
                continue;
            add_text(&mapping->columns[j], type, bytes, &call->texts);
            *value = (struct feedd_value){ "", call->texts.length - start,
                                           type == FEEDD_INTEGER ? (int64_t)load_u64(bytes.data)
                                                                 : type == FEEDD_BOOLEAN && bytes.data[0] };
            buffer_add_byte(&call->texts, '\0');
        }
    }
    /* Only now has the buffer stopped moving. */
    const char *text = call->texts.data;
    for (struct feedd_value *each = call->values; each < value; each++)
        if (each->text) {
            each->text = text;
            text += each->length + 1;
        }
}

static bool call_plugin(void *context, size_t worker, struct text unused, struct error *err)
{
    (void)worker, (void)unused;
    const struct call *call = context;
    const struct plugin *plugin = call->writer->plugin;
    struct feedd_error error = { 0 };
    enum feedd_result result = plugin->writer->write(plugin->state, &call->rowset, &error);
    if (result == FEEDD_OK)
        result = plugin->writer->make_durable(plugin->state, &error);
    return plugin_succeeded(plugin, result, &error, ERROR_FAILED, err);
}

/* On a thread of its own, so that heartbeats go on however long the plugin takes. */
static bool await_plugin(struct call *call, struct db *db, struct error *err)
{
    CLEANUP(handoff_freep) struct handoff *handoff = handoff_new(1, call_plugin, call, db_waiter(db));
    CLEANUP(buffer_free) struct buffer nothing = { 0 };
    return handoff_give(handoff, &nothing, err) && handoff_drain(handoff, err);
}

static bool write_rowset(struct writer *base, struct db *db, struct rowset *rowset, struct outcome *outcome,
                         struct error *err)
{
    const struct by_plugin *writer = (struct by_plugin *)base;
    const struct mapping *mapping = writer->mapping;
    CLEANUP(call_free)
    struct call call = { .writer = writer,
                         .rows = allocate(rowset->count, sizeof *call.rows),
                         .values = allocate(rowset->count * mapping->column_count, sizeof *call.values),
                         .verdicts = allocate(rowset->count, sizeof *call.verdicts) };
    call.rowset = (struct feedd_batch){ writer->run, rowset->number, writer->columns, mapping->column_count,
                                        call.rows,   rowset->count,  reject };
    fill(&call, rowset);
    if (rowset->count && !await_plugin(&call, db, err))
        return false;
    for (size_t i = 0; i < rowset->count; i++) {
        const struct verdict *verdict = &call.verdicts[i];
        struct text value =
            verdict->column ? row_text(&rowset->rows[i], mapping, verdict->column) : text_of(NULL);
        struct fault fault;
        outcome->counts.inserted += !verdict->reason;
        if (!verdict->reason)
            continue;
        fault_set(&fault, verdict->column ? verdict->column->column->name : NULL,
                  value.length ? value : text_of(NULL), "%s%s", value.length ? "is refused: " : "",
                  verdict->reason);
        outcome->refuse(outcome, &rowset->rows[i], &fault, false);
    }
    return true;
}

static bool begin(struct writer *writer, struct db *db, bool *stale, struct error *err)
{
    (void)writer;
    *stale = false;
    return db_done(db_script(db, err, "SET LOCAL idle_in_transaction_session_timeout = 0"));
}

static void release(struct writer *writer)
{
    free(((struct by_plugin *)writer)->columns);
    free(writer);
}

static struct writer *open_writer(const struct mapping *mapping, int64_t run, struct plugins *plugins,
                                  struct error *err)
{
    struct plugin *plugin = plugins_open_for_run(plugins, mapping->resource, err);
    if (!plugin)
        return NULL;
    struct by_plugin *writer = allocate(1, sizeof *writer);
    *writer = (struct by_plugin){ { begin, write_rowset, release, .takes_whole_chunks = true },
                                  mapping,
                                  run,
                                  plugin,
                                  allocate(mapping->column_count, sizeof *writer->columns) };
    for (size_t i = 0; i < mapping->column_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        writer->columns[i] = (struct feedd_column){ mapped->column->name, plugin_type_of(mapped->column),
                                                    mapped->key != NULL };
    }
    return &writer->base;
}

const struct writer_kind plugin_writer = { open_writer, .needs_order = true };
