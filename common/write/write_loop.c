#include "common/write/write_loop.h"

bool write_loop_flush(struct write_loop *loop, struct error *err)
{
    bool written = loop->writer->write(loop->writer, loop->db, &loop->rowset, &loop->outcome, err);
    rowset_free(&loop->rowset);
    return written && (!loop->store_refused || loop->store_refused(loop, err));
}

bool write_loop_add(struct write_loop *loop, struct text record, enum row_hint hint, struct error *err)
{
    return rowset_add(&loop->rowset, loop->converter, record, hint, &loop->outcome, err) &&
           (loop->writer->takes_whole_chunks || !rowset_is_full(&loop->rowset) ||
            write_loop_flush(loop, err));
}

bool write_loop_chunk(struct write_loop *loop, struct text chunk, struct error *err)
{
    struct text rows, record;
    if (!chunk_open_rows(chunk, &rows, err))
        return false;
    for (enum row_hint hint; chunk_next_row(&rows, &hint, &record);)
        if (!write_loop_add(loop, record, hint, err))
            return false;
    return write_loop_flush(loop, err);
}

void write_loop_free(struct write_loop *loop)
{
    rowset_free(&loop->rowset);
}
