/* The id under which a chunk is published again. feeddctl retry finds a run's dead letters by it. */
#pragma once

#include "common/chunk/chunk.h"

/* NULL if the message is no chunk. The caller frees it. */
char *chunk_id(struct text message);
