/*
 * Runs yajl and reports what it finds to a walk. Faults that concern one value, such as NaN or an escaped
 * NUL, reject only their record: yajl is given a harmless stand-in for them.
 */
#pragma once

#include "common/read/tree/walk.h"

#include <yajl/yajl_parse.h>

struct json_parser {
    struct walk *walk;
    yajl_handle yajl;
    const char *fault;   /* why the value being read must be rejected, or NULL */
    uint64_t line;       /* the line at `counted` */
    struct text piece;   /* what yajl is reading */
    const char *counted; /* line ends have been counted up to here in `piece` */
    size_t string_end;   /* within `piece`: of its last whole string, or 0 */
    bool is_in_string;   /* at the end of the last piece */
    char error[128];
};

/*
 * With `by_lines`, values of any kind may follow one another, and the caller counts the lines and calls
 * walk_deliver. The parser must not move while it is open.
 */
void json_parser_open(struct json_parser *parser, struct walk *walk, bool by_lines);
void json_parser_free(struct json_parser *parser);

/*
 * Parses `text` and takes it from the front. Unless `is_whole`, it leaves a few bytes at the end that may be
 * the start of an escape or of NaN. On false, either the walk has stopped or `error` says what is malformed.
 */
bool json_parser_feed(struct json_parser *parser, struct text *text, bool is_whole);
/* Call it after the last text. False if the document is cut short. */
bool json_parser_finish(struct json_parser *parser);
