/* Writes what a selector has matched on a tape as a field's value: as text or as JSON, by its shape. */
#pragma once

#include "common/read/tree/selector.h"

/*
 * Appends one or more matches in the shape that the field `name` wants, and returns whether that is a JSON
 * number. Several matches where one value is wanted give the tape a problem.
 */
bool fields_render(struct tape *tape, const struct matches *matches, enum feed_shape shape, const char *name,
                   struct buffer *out);

/* Appends the field "#text": the record's own text, without the elements that merely stand in it. */
void render_record_text(const struct tape *tape, enum feed_shape shape, struct buffer *out);
