/* Not amqp_parse_url, which refuses non-ASCII escapes and takes a final slash for an empty virtual host. */
#include "common/amqp/address.h"

#include "common/amqp/broker.h"

#include <ctype.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { PLAIN_PORT = 5672, TLS_PORT = 5671 };

static bool malformed(const char *fault, struct error *err)
{
    return fail(err, ERROR_CONFIG, "the broker URL %s; the form is amqp[s]://user:password@host:port/vhost",
                fault);
}

static bool unescape(const char *from, const char *end, char **out, struct error *err)
{
    char *to = *out = allocate((size_t)(end - from) + 1, 1);
    while (from < end) {
        char byte = *from++;
        if (byte == '%') {
            if (end - from < 2 || !isxdigit((unsigned char)from[0]) || !isxdigit((unsigned char)from[1]))
                return malformed("has a % that starts no escape (write it as %25)", err);
            byte = (char)strtol((char[]){ from[0], from[1], '\0' }, NULL, 16);
            from += 2;
        }
        if (!byte)
            return malformed("holds %00, which cannot be sent", err);
        *to++ = byte;
    }
    return true;
}

static bool skip(const char **rest, const char *prefix)
{
    if (strncasecmp(*rest, prefix, strlen(prefix)) != 0)
        return false;
    *rest += strlen(prefix);
    return true;
}

/* The last @ ends the credentials, so that a password from ${VARIABLE} seldom needs escapes. */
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

static bool parse_host(const char **rest, struct address *address, struct error *err)
{
    bool bracketed = skip(rest, "[");
    size_t length = strspn(*rest, bracketed ? LETTERS_AND_DIGITS ".:" : LETTERS_AND_DIGITS ".-_");
    address->host = string_format("%.*s", (int)length, *rest);
    *rest += length;
    if (!length || (bracketed && !skip(rest, "]")) || !strchr(":/?#", **rest))
        return malformed("has no valid host", err);
    return true;
}

static bool parse_port(const char **rest, struct address *address, struct error *err)
{
    address->port = address->tls ? TLS_PORT : PLAIN_PORT;
    if (!skip(rest, ":"))
        return true;
    unsigned long port = strtoul(*rest, NULL, 10);
    *rest += strspn(*rest, "0123456789");
    if (port < 1 || port > UINT16_MAX || !strchr("/?#", **rest))
        return malformed("has no valid port, or no host after its password", err);
    address->port = (unsigned)port;
    return true;
}

static bool parse_virtual_host(const char *rest, struct address *address, struct error *err)
{
    if (strpbrk(rest, "?#"))
        return malformed("takes no ?options or #fragment", err);
    skip(&rest, "/");
    if (!*rest)
        rest = "/";
    size_t length = strlen(rest);
    if (length > 1 && rest[length - 1] == '/')
        length--;
    return unescape(rest, rest + length, &address->virtual_host, err);
}

bool address_parse(const char *url, struct address *address, struct error *err)
{
    *address = (struct address){ .tls = skip(&url, "amqps://") };
    if (!address->tls && !skip(&url, "amqp://"))
        return malformed("starts with neither amqp:// nor amqps://", err);
    if (!parse_credentials(&url, address, err) || !parse_host(&url, address, err) ||
        !parse_port(&url, address, err) || !parse_virtual_host(url, address, err))
        return false;
    address->name =
        string_format(strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host, address->port);
    return true;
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
    const char *type = settings->queue_type;
    if (type && strcmp(type, "quorum") != 0 && strcmp(type, "classic") != 0)
        return fail(err, ERROR_CONFIG, "unknown queue type \"%s\"; choose \"quorum\" or \"classic\"", type);
    return true;
}
