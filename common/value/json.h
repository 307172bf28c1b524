/* JSON by PostgreSQL's rules, for the json and jsonb codecs. */
#pragma once

#include "common/value/codecs.h"

#include <yajl/yajl_parse.h>

enum { JSON_MAX_DEPTH = 256 };

/*
 * Parses one document. Without `callbacks` it is only checked, as for json. With them its strings are
 * decoded, as for jsonb, so escapes that give no storable character are refused too. A callback that returns
 * false must first set the reason with value_invalid.
 */
enum value_result json_parse(struct conversion *conversion, struct text text, const yajl_callbacks *callbacks,
                             void *context);
