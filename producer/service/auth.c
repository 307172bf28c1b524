#include "producer/service/auth.h"

#include "common/base/log.h"
#include "common/base/supervisor.h"
#include "producer/service/files.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>
#include <unistd.h>

#define COOKIE "feedd_session"
enum { SESSION_SECONDS = 12 * 3600 };

static char *hexadecimal(const uint8_t bytes[static SHA256_DIGEST_LENGTH])
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        buffer_printf(&text, "%02x", bytes[i]);
    return string_copy(buffer_string(&text));
}

static bool make_token(const char *path, struct error *err)
{
    uint8_t bytes[SHA256_DIGEST_LENGTH];
    arc4random_buf(bytes, sizeof bytes);
    CLEANUP(freep) char *token = hexadecimal(bytes);
    CLEANUP(freep) char *line = string_format("%s\n", token);
    return file_store(path, text_of(line), err);
}

char *auth_load_token(const struct config *config, const char *folder, struct error *err)
{
    const char *given = environment_value("FEEDD_API_TOKEN"), *named = config->service.token_file;
    if (given && *given)
        return string_copy(given);
    CLEANUP(freep) char *path = named ? string_copy(named) : string_format("%s/token", folder);
    CLEANUP(freep)
    char *content = named || access(path, F_OK) == 0 || make_token(path, err) ? file_load(path, err) : NULL;
    struct text token = text_trim(text_of(content));
    if (content && !token.length)
        error_set(err, ERROR_CONFIG, "%s is empty; put the API's token in it", path);
    if (!token.length) {
        err->kind = ERROR_CONFIG;
        return NULL;
    }
    log_info("the API's token is in %s", path);
    return string_format("%.*s", (int)token.length, token.data);
}

/* By their digests, so that not even the length shows in the time taken. */
static bool is_same_secret(const char *one, const char *other)
{
    uint8_t a[SHA256_DIGEST_LENGTH], b[SHA256_DIGEST_LENGTH];
    return SHA256((const uint8_t *)one, strlen(one), a) && SHA256((const uint8_t *)other, strlen(other), b) &&
           CRYPTO_memcmp(a, b, sizeof a) == 0;
}

/* Signed with the token, so it outlasts a restart but not a new token. */
static char *session_until(const char *token, long long expiry)
{
    CLEANUP(freep) char *claim = string_format("feedd session %lld", expiry);
    uint8_t signature[SHA256_DIGEST_LENGTH];
    if (!HMAC(EVP_sha256(), token, (int)strlen(token), (const uint8_t *)claim, strlen(claim), signature,
              NULL))
        abort();
    CLEANUP(freep) char *text = hexadecimal(signature);
    return string_format("%lld.%s", expiry, text);
}

static bool has_token(const struct exchange *exchange)
{
    static const char scheme[] = "Bearer ";
    const char *given = http_header(exchange, "Authorization");
    return given && strncasecmp(given, scheme, strlen(scheme)) == 0 &&
           is_same_secret(given + strlen(scheme), exchange->service->token);
}

static bool has_session(const struct exchange *exchange)
{
    const char *given = MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, COOKIE);
    long long expiry = given ? strtoll(given, NULL, 10) : 0;
    CLEANUP(freep) char *expected = session_until(exchange->service->token, expiry);
    return given && expiry > time(NULL) && is_same_secret(given, expected);
}

const char *auth_refusal(const struct exchange *exchange, bool changes)
{
    if (http_header(exchange, "Authorization"))
        return has_token(exchange) ? NULL : "the token is wrong";
    if (!has_session(exchange))
        return "send the header Authorization: Bearer TOKEN, or sign in";
    /* SameSite lets other ports of this host through. No page of theirs can send a header of its own here. */
    return changes && !http_header(exchange, "X-Feedd-Page")
               ? "with the cookie, send the header X-Feedd-Page: 1"
               : NULL;
}

static enum MHD_Result set_cookie(struct exchange *exchange, const char *value, int seconds)
{
    bool is_secure = strcasecmp(http_header(exchange, "X-Forwarded-Proto") ?: "", "https") == 0;
    CLEANUP(freep)
    char *cookie = string_format(COOKIE "=%s; Max-Age=%d; Path=/; HttpOnly; SameSite=Strict%s", value,
                                 seconds, is_secure ? "; Secure" : "");
    struct MHD_Response *response = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    if (response)
        MHD_add_response_header(response, "Set-Cookie", cookie);
    return http_send(exchange, MHD_HTTP_NO_CONTENT, response);
}

enum MHD_Result begin_session(struct exchange *exchange)
{
    if (!has_token(exchange))
        return http_refuse(exchange, MHD_HTTP_UNAUTHORIZED, "only the token starts a session");
    CLEANUP(freep)
    char *session = session_until(exchange->service->token, (long long)time(NULL) + SESSION_SECONDS);
    return set_cookie(exchange, session, SESSION_SECONDS);
}

enum MHD_Result end_session(struct exchange *exchange)
{
    return set_cookie(exchange, "", 0);
}
