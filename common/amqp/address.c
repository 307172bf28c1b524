/*
 * libcurl parses the URL. amqp_parse_url refuses non-ASCII escapes, and reads a final slash as an empty
 * vhost.
 */
#include "common/amqp/address.h"

#include "common/amqp/broker.h"

#include <ctype.h>
#include <curl/curl.h>

enum { PLAIN_PORT = 5672, TLS_PORT = 5671 };

static bool malformed(const char *fault, struct error *err)
{
    return fail(err, ERROR_CONFIG, "the broker URL %s; the form is amqp[s]://user:password@host:port/vhost",
                fault);
}

DEFINE_CLEANUP(char *, curl_free)
DEFINE_CLEANUP(CURLU *, curl_url_cleanup)

static bool unescape(const char *start, const char *end, char **out, struct error *err)
{
    CLEANUP(freep) char *escaped = string_format("%.*s", (int)(end - start), start);
    for (const char *mark = strchr(escaped, '%'); mark; mark = strchr(mark + 1, '%'))
        if (!isxdigit((unsigned char)mark[1]) || !isxdigit((unsigned char)mark[2]))
            return malformed("has a % that starts no escape (write it as %25)", err);
    if (strstr(escaped, "%00"))
        return malformed("holds %00, which cannot be sent", err);
    CLEANUP(curl_freep) char *plain = curl_easy_unescape(NULL, escaped, 0, NULL);
    *out = string_copy(plain);
    return plain || fail(err, ERROR_FAILED, "out of memory");
}

static bool skip(const char **rest, const char *prefix)
{
    if (strncasecmp(*rest, prefix, strlen(prefix)) != 0)
        return false;
    *rest += strlen(prefix);
    return true;
}

/*
 * The credentials are split off before libcurl sees the URL. They end at the last @, so that a password from
 * ${VARIABLE} may contain / ? # and @ without escapes.
 */
static bool parse_credentials(const char **rest, struct address *address, struct error *err)
{
    const char *start = *rest, *end = strrchr(start, '@');
    if (!end) {
        address->user = string_copy("guest");
        address->password = string_copy("guest");
        return true;
    }
    const char *user_end = start + strcspn(start, ":@");
    if (*user_end == '@')
        user_end = memchr(user_end, ':', (size_t)(end - user_end)) ?: end;
    const char *slash = strchr(start, '/'), *slash_after_at = strchr(strchr(start, '@'), '/');
    if ((slash && slash < user_end) || (slash_after_at && slash_after_at < end))
        return malformed("does not show where the host starts (write any other @ as %40)", err);
    *rest = end + 1;
    return unescape(start, user_end, &address->user, err) &&
           unescape(user_end + (user_end < end), end, &address->password, err);
}

/* No path, or a lone slash, means the virtual host "/". A final slash is ignored. */
static bool parse_virtual_host(const char *path, struct address *address, struct error *err)
{
    const char *name = path[0] && path[1] ? path + 1 : "/";
    size_t length = strlen(name);
    if (length > 1 && name[length - 1] == '/')
        length--;
    return unescape(name, name + length, &address->virtual_host, err);
}

/* `authority` is "host" or "host:port". */
static bool parse_host_and_port(const char *authority, size_t length, struct address *address,
                                struct error *err)
{
    CLEANUP(freep) char *url = string_format("amqp://%.*s", (int)length, authority);
    CLEANUP(curl_url_cleanupp) CURLU *parsed = curl_url();
    CLEANUP(curl_freep) char *host = NULL;
    CLEANUP(curl_freep) char *port = NULL;
    CURLUcode status = curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);
    curl_url_get(parsed, CURLUPART_PORT, &port, 0);
    address->port = port ? (unsigned)strtoul(port, NULL, 10) : address->tls ? TLS_PORT : PLAIN_PORT;
    if (status == CURLUE_BAD_PORT_NUMBER || !address->port || url[strlen(url) - 1] == ':')
        return malformed("has no valid port, or no host after its password", err);
    if (status != CURLUE_OK || curl_url_get(parsed, CURLUPART_HOST, &host, 0) != CURLUE_OK)
        return malformed("has no valid host", err);
    address->name = string_format("%s:%u", host, address->port);
    address->host = *host == '[' ? string_format("%.*s", (int)strlen(host) - 2, host + 1) : string_copy(host);
    return true;
}

bool address_parse(const char *url, struct address *address, struct error *err)
{
    *address = (struct address){ .tls = skip(&url, "amqps://") };
    if (!address->tls && !skip(&url, "amqp://"))
        return malformed("starts with neither amqp:// nor amqps://", err);
    if (!parse_credentials(&url, address, err))
        return false;
    size_t authority_length = strcspn(url, "/?#");
    if (!parse_host_and_port(url, authority_length, address, err))
        return false;
    if (strpbrk(url, "?#"))
        return malformed("takes no ?options or #fragment", err);
    return parse_virtual_host(url + authority_length, address, err);
}

void address_free(struct address *address)
{
    free(address->user);
    free(address->password);
    free(address->host);
    free(address->virtual_host);
    free(address->name);
    *address = (struct address){ 0 };
}

bool broker_settings_check(const struct broker_settings *settings, struct error *err)
{
    if (!settings->url_count)
        return fail(err, ERROR_CONFIG, "no broker is configured; set broker or FEEDD_BROKER_URL");
    for (size_t i = 0; i < settings->url_count; i++) {
        CLEANUP(address_free) struct address address = { 0 };
        if (!address_parse(settings->urls[i], &address, err))
            return settings->url_count > 1 && fail_at(err, "address %zu", i + 1);
    }
    if (settings->key_file && !settings->cert_file)
        return fail(err, ERROR_CONFIG,
                    "broker_key_file is set without broker_cert_file; set both or neither");
    const char *type = settings->queue_type;
    if (type && strcmp(type, "quorum") != 0 && strcmp(type, "classic") != 0)
        return fail(err, ERROR_CONFIG, "unknown queue type \"%s\"; choose \"quorum\" or \"classic\"", type);
    return true;
}
