/* What happens to a field's text before its codec: `split`, `extract`, `map`, and lists. */
#pragma once

#include "common/map/converter.h"

/* Sets `input->refinement`, unless the column needs none. */
MUST_CHECK bool refinement_attach(struct input_converter *input, struct error *err);
void refinement_free(struct refinement *refinement);

/*
 * Replaces `*text` with what the codec is to read, which lives until the next call. `*plain` says that it
 * comes from the settings, not from the supplier. A failure sets the conversion's reason.
 */
enum value_result refine(struct input_converter *input, struct text *text, bool *plain);

/* How a format with structure should hand over the column's field. */
enum feed_shape refine_shape(const struct input_converter *input);
