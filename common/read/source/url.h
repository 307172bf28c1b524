/* Parses and compares URLs, through libcurl's parser so that a check sees what a download will use. */
#pragma once

#include "common/base/list.h"

#include <curl/curl.h>

bool is_url(const char *source);

/* Whether what was taken for a path may be a URL whose start is mistyped or left out. */
bool url_is_resembled_by(const char *path);

/* A decoded part, or NULL if the URL lacks it or is malformed. The caller frees it. */
char *url_part(const char *url, CURLUPart part);

/* What `reference`, which may be relative, means in an answer from `base`; or NULL. The caller frees it. */
char *url_resolve(const char *base, const char *reference);

/* Only the scheme and the server, since suppliers put tokens even in the path. The caller frees it. */
char *url_shown(const char *url);

/* Whether what is meant for `url` may be sent to `other`: the same server, at most moved on to TLS. */
bool url_shares_server(const char *url, const char *other);

bool url_is_http(const char *url);

/* Whether it is on a prefix's server and below its path, with nothing that could lead a server elsewhere. */
bool url_is_under(const char *url, const struct strings *prefixes);

/* A handle of libcurl with the options that downloads and notices share. Any thread may call it. */
CURL *url_new_handle(void);
