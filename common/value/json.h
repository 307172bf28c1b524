/* JSON by PostgreSQL's rules, for the json and jsonb codecs. */
#pragma once

#include "common/value/codecs.h"

#include <yajl/yajl_parse.h>

enum { JSON_MAX_DEPTH = 256 };

/*
 * Parses one document. With `callbacks` its strings are decoded, and so must be text that PostgreSQL can
 * hold. A callback that gives up sets the conversion's reason first.
 */
enum value_result json_parse(struct conversion *conversion, struct text text, const yajl_callbacks *callbacks,
                             void *context);
