/* What feedd needs to know of a URL. */
#pragma once

#include "common/base/base.h"

#include <curl/curl.h>

bool is_url(const char *source);

/* A decoded part, or NULL if the URL lacks it or is malformed. The caller frees it. */
char *url_part(const char *url, CURLUPart part);

/* Only the scheme and the server, since suppliers put tokens even in the path. The caller frees it. */
char *url_shown(const char *url);

/* Whether what is meant for `url` may be sent to `other`: the same server, at most moved on to TLS. */
bool url_shares_server(const char *url, const char *other);
