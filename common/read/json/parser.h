/* yajl, telling a walk what it finds. */
#pragma once

#include "common/read/tree/walk.h"

#include <yajl/yajl_parse.h>

struct json_parser {
    struct walk *walk;
    yajl_handle yajl;
    const char *fault;   /* of the value being read, or NULL */
    uint64_t line;       /* of `counted` */
    struct text piece;   /* what yajl is reading */
    const char *counted; /* within `piece` */
    size_t string_end;   /* within `piece`: of its last whole string, or 0 */
    bool is_in_string;   /* at the end of the last piece */
    char error[128];
};

/* With `by_lines` the values may be of any kind, and the caller counts the lines. Else only objects repeat.
 */
void json_parser_open(struct json_parser *parser, struct walk *walk, bool by_lines);
void json_parser_free(struct json_parser *parser);

/*
 * Takes from the front of `text` all but an escape or a word that may be cut, unless `is_whole`. On false,
 * either the walk has stopped or `error` says what is malformed.
 */
bool json_parser_feed(struct json_parser *parser, struct text *text, bool is_whole);
bool json_parser_finish(struct json_parser *parser);
