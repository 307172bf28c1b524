/* Values of the types that only PostgreSQL can read. They travel as text, and SQL casts them. */
#pragma once

#include "common/pg/table.h"
#include "common/value/value.h"

const struct codec *opaque_codec(const struct table_column *column);

/* Whether the session's time zone bears on how the column's text is read. */
bool opaque_has_zone(const struct table_column *column);
