/* The writer of a dry run. It counts what the resource's real writer would do, and samples the changes. */
#pragma once

#include "common/write/writer.h"
#include "producer/deliver/dry_run.h"

/* Borrows its arguments. */
struct writer *dry_run_writer_new(const struct mapping *mapping, struct samples *samples);
