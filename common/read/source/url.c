#include "common/read/source/url.h"

#include <ctype.h>
#include <fnmatch.h>
#include <pthread.h>
#include <string.h>

static size_t scheme_length(const char *source)
{
    size_t length = 0;
    while (isalnum((uint8_t)source[length]))
        length++;
    return strncmp(source + length, "://", strlen("://")) == 0 ? length : 0;
}

bool is_url(const char *source)
{
    return strstr(source, "://") != NULL;
}

bool url_is_resembled_by(const char *path)
{
    static const char *const patterns[] = {
        "*[@&\\\\]*",          /* a login, several parameters, or slashes the wrong way round */
        "*[?#;]*=*",           /* a parameter */
        "*[!0-9]:*",           /* a scheme or a password, but not a time of day */
        "*:*/*",               /* a port */
        "*[!./].[!./]*[/?#]*", /* a server's name or address, and more after it */
        "*/*[?]*",             /* a query */
        "http*/*",
        "*ftp*//*",
        "localhost*/*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], path, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* A part of `url` or, if `reference` is not NULL, of that reference resolved against `url`. */
static char *get_part(const char *url, const char *reference, CURLUPart part, unsigned flags)
{
    CURLU *parsed = curl_url();
    char *found = NULL;
    if (curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK &&
        (!reference ||
         curl_url_set(parsed, CURLUPART_URL, reference, CURLU_ALLOW_SPACE | CURLU_URLENCODE) == CURLUE_OK))
        curl_url_get(parsed, part, &found, flags);
    char *copy = string_copy(found);
    curl_free(found);
    curl_url_cleanup(parsed);
    return copy;
}

char *url_part(const char *url, CURLUPart part)
{
    return get_part(url, NULL, part, CURLU_URLDECODE);
}

char *url_resolve(const char *base, const char *reference)
{
    return get_part(base, reference, CURLUPART_URL, 0);
}

char *url_shown(const char *url)
{
    int scheme = (int)scheme_length(url);
    const char *authority = strstr(url, "://") + strlen("://");
    CLEANUP(freep) char *host = url_part(url, CURLUPART_HOST), *port = url_part(url, CURLUPART_PORT);
    size_t length = strcspn(authority, "/?#");
    /* An unescaped "/" in the login makes a part of that login pass for the host or the port. */
    bool is_login_cut = strchr(authority + length, '@') &&
                        (port || memchr(authority, '@', length) || !memchr(authority, '.', length));
    if (!host || is_login_cut)
        return string_format("%.*s://...", scheme, url);
    return string_format("%.*s://%s%s%s/...", scheme, url, host, port ? ":" : "", port ?: "");
}

static bool have_same(const char *url, const char *other, CURLUPart part)
{
    CLEANUP(freep) char *a = url_part(url, part), *b = url_part(other, part);
    return a && b ? strcasecmp(a, b) == 0 : !a && !b;
}

/* The port, or the scheme's default if none is written. */
static long port_of(const char *url)
{
    CLEANUP(freep) char *port = get_part(url, NULL, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    return port ? strtol(port, NULL, 10) : 0;
}

bool url_shares_server(const char *url, const char *other)
{
    enum { HTTP_PORT = 80, HTTPS_PORT = 443 };
    long port = port_of(url), other_port = port_of(other);
    if (!have_same(url, other, CURLUPART_HOST))
        return false;
    if (have_same(url, other, CURLUPART_SCHEME))
        return port == other_port;
    return strncasecmp(other, "https:", strlen("https:")) == 0 &&
           (port == other_port || (port == HTTP_PORT && other_port == HTTPS_PORT));
}

bool url_is_http(const char *url)
{
    CLEANUP(freep) char *scheme = is_url(url) ? url_part(url, CURLUPART_SCHEME) : NULL;
    return scheme && (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);
}

/*
 * Whether a decoded path may lead out of its folder. libcurl has resolved plain "..", so any that is left
 * was escaped, once or more, and the server may decode it.
 */
static bool may_climb(const char *path)
{
    return strstr(path, "/..") || strchr(path, '\\') || strcasestr(path, "%2e") || strcasestr(path, "%2f") ||
           strcasestr(path, "%5c") || strstr(path, "%25");
}

/* Servers differ on whether an escaped slash parts folders, so it may only follow the prefix as spelt. */
static bool may_feign_folder(const char *url, const char *prefix)
{
    const char *escaped = strcasestr(url, "%2f");
    size_t length = strlen(prefix);
    return escaped && escaped < url + strcspn(url, "?#") &&
           (strncmp(url, prefix, length) != 0 || (prefix[length - 1] != '/' && url[length] == '%'));
}

bool url_is_under(const char *url, const struct strings *prefixes)
{
    CLEANUP(freep) char *path = is_url(url) ? url_part(url, CURLUPART_PATH) : NULL;
    CLEANUP(freep) char *host = url_part(url, CURLUPART_HOST), *user = url_part(url, CURLUPART_USER);
    for (size_t i = 0; i < prefixes->count && path && host && !user && !may_climb(path); i++) {
        const char *prefix = prefixes->items[i];
        CLEANUP(freep) char *start = strpbrk(prefix, "?#") ? NULL : url_part(prefix, CURLUPART_PATH);
        size_t length = start ? strlen(start) : 0;
        if (length && have_same(prefix, url, CURLUPART_SCHEME) && url_shares_server(prefix, url) &&
            !may_feign_folder(url, prefix) && strncmp(path, start, length) == 0 &&
            (start[length - 1] == '/' || !path[length] || path[length] == '/'))
            return true;
    }
    return false;
}

static void start_libcurl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

CURL *url_new_handle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libcurl);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "feedd/" FEEDD_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    const char *authorities = getenv_nonempty("SSL_CERT_FILE");
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return curl;
}
