#include "producer/deliver/dry_run_writer.h"

#include "common/write/postgres/comparer.h"

struct dry_run_writer {
    struct writer base;
    const struct mapping *mapping;
    struct writer *comparer; /* NULL where the real writer cannot be asked without writing */
    struct samples *samples;
};

static void add_sample(struct samples *samples, const struct mapping *mapping, const struct rowset *rowset,
                       const PGresult *result, int row)
{
    struct sample *sample = APPEND(samples->items, samples->count);
    *sample = (struct sample){ rowset->rows[db_int(result, row, "n")].line,
                               .is_new = db_bool(result, row, "absent") };
    for (int i = 0; 2 + 2 * i < PQnfields(result); i++) {
        const char *stored = PQgetisnull(result, row, 2 + 2 * i) ? NULL : PQgetvalue(result, row, 2 + 2 * i);
        const char *fed = PQgetisnull(result, row, 3 + 2 * i) ? NULL : PQgetvalue(result, row, 3 + 2 * i);
        bool in_key = mapping->columns[i].key != NULL;
        if (in_key || (stored && fed ? strcmp(stored, fed) != 0 : stored != fed))
            *APPEND(sample->values, sample->value_count) =
                (struct sample_value){ string_copy(mapping->columns[i].column->name), string_copy(stored),
                                       string_copy(fed), in_key };
    }
}

static bool begin(struct writer *base, struct db *db, bool *stale, struct error *err)
{
    struct writer *comparer = ((struct dry_run_writer *)base)->comparer;
    return db_done(db_script(db, err, "SET TRANSACTION READ ONLY")) &&
           (!comparer || comparer->begin(comparer, db, stale, err));
}

static bool count_rowset(struct writer *base, struct db *db, struct rowset *rowset, struct outcome *outcome,
                         struct error *err)
{
    const struct dry_run_writer *writer = (struct dry_run_writer *)base;
    if (!writer->comparer) {
        outcome->counts.inserted += (int64_t)rowset->count;
        return true;
    }
    if (!writer->comparer->write(writer->comparer, db, rowset, outcome, err))
        return false;
    size_t wanted = MOST_SAMPLES - writer->samples->count;
    DB_RESULT result = wanted ? comparer_sample(writer->comparer, db, rowset, wanted, err) : NULL;
    for (int i = 0; i < PQntuples(result); i++)
        add_sample(writer->samples, writer->mapping, rowset, result, i);
    return result || !wanted;
}

static void release(struct writer *base)
{
    writer_freep(&((struct dry_run_writer *)base)->comparer);
    free(base);
}

struct writer *dry_run_writer_new(const struct mapping *mapping, struct samples *samples)
{
    struct dry_run_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct dry_run_writer){ { begin, count_rowset, .release = release },
                                       mapping,
                                       writer_kind_of(mapping->resource)->can_compare ? comparer_new(mapping)
                                                                                      : NULL,
                                       samples };
    return &writer->base;
}
