#include "common/read/source/download.h"

#include "common/base/log.h"
#include "common/read/source/link.h"
#include "common/read/source/unpack.h"
#include "common/read/source/url.h"

#include <search.h>
#include <sys/param.h>
#include <xxhash.h>

enum { ATTEMPTS = 4, FIRST_PAUSE_MS = 500, LONGEST_PAUSE_SECONDS = 120 };
enum { MOST_REDIRECTS = 10, CONNECT_SECONDS = 30, STALL_SECONDS = 300, SAMPLE_BYTES = 8 };
enum { MOST_PAGES = 100000, MOST_EQUAL_PAGES = 100 };

struct url_download {
    const char *url; /* the source's own, whose server alone gets the credentials */
    struct waiter waiter;
    struct error *err;
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    const struct strings *allowed;
    struct spool *body;
    uint64_t start; /* of the current answer, within `body` */
    char *answered; /* the URL of that answer, after redirects */

    char *next;                /* the page to fetch, or NULL after the last; it belongs to `visited` */
    void *visited;             /* the pages' URLs, as a tree of tsearch */
    size_t pages, equal_pages; /* fetched; and of those, the last ones that have the same bytes */
    uint64_t last_hash;
};

static size_t take_bytes(const char *bytes, size_t size, size_t count, void *context)
{
    struct url_download *download = context;
    if (download->body->size >> 30 >= SOURCE_MAX_GIB) {
        error_set(download->err, ERROR_FAILED,
                  "the download is larger than the limit of %d GiB; split the feed", SOURCE_MAX_GIB);
        return 0;
    }
    return spool_append(download->body, (struct text){ bytes, size * count }, download->err) ? count : 0;
}

static void set_options(struct url_download *download)
{
    CURL *curl = download->curl;
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, download);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)SOURCE_BLOCK_BYTES);
    curl_easy_setopt(curl, CURLOPT_FILETIME, 1L);
    curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    /* libcurl would take a cut gzip stream for a whole one, so it is unpacked later, like any gzip file. */
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_HTTP_CONTENT_DECODING, 0L);
    /* Without this, libcurl trusts any SSH server. */
    const char *home = getenv("HOME");
    CLEANUP(freep) char *known_hosts = string_format("%s/.ssh/known_hosts", home ? home : "");
    curl_easy_setopt(curl, CURLOPT_SSH_KNOWNHOSTS, known_hosts);
}

/* libcurl has no scheme for FTP with AUTH TLS; ftpes is the one that FTP clients use. */
static void set_url(CURL *curl, const char *url)
{
    bool is_plain_ftp = strncasecmp(url, "ftp:", strlen("ftp:")) == 0;
    bool is_ftpes = strncasecmp(url, "ftpes:", strlen("ftpes:")) == 0;
    CLEANUP(freep) char *known = is_ftpes ? string_format("ftp%s", strchr(url, ':')) : string_copy(url);
    curl_easy_setopt(curl, CURLOPT_URL, known);
    curl_easy_setopt(curl, CURLOPT_USE_SSL,
                     (long)(is_ftpes       ? CURLUSESSL_ALL
                            : is_plain_ftp ? CURLUSESSL_TRY
                                           : CURLUSESSL_NONE));
    /* ftp uses TLS where it is offered, but allows plain text, so an unverified certificate is no worse. */
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, is_plain_ftp ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, is_plain_ftp ? 0L : 2L);
}

/* Redirects are followed here and not by libcurl, which would hand `headers` to any host. */
static void aim_at(struct url_download *download, const char *url, bool is_servers_choice)
{
    CURL *curl = download->curl;
    bool is_trusted = url_shares_server(download->url, url);
    CLEANUP(freep) char *user = is_trusted ? url_part(download->url, CURLUPART_USER) : NULL;
    CLEANUP(freep) char *password = is_trusted ? url_part(download->url, CURLUPART_PASSWORD) : NULL;
    set_url(curl, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR,
                     is_servers_choice ? "http,https" : "http,https,ftp,ftps,sftp");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, is_trusted ? download->headers : NULL);
    curl_easy_setopt(curl, CURLOPT_USERNAME, user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
}

/* libcurl's fixed texts are used because its detailed ones may quote the URL. */
static bool fail_transfer(CURLcode code, struct error *err)
{
    const char *cause = curl_easy_strerror(code);
    switch (code) {
    case CURLE_WRITE_ERROR: /* take_bytes has said why */
        return false;
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2_STREAM:
        return fail(err, ERROR_TRANSIENT, "the download was cut short (%s)", cause);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
        return fail(err, ERROR_TRANSIENT, "the server does not answer (%s)", cause);
    case CURLE_USE_SSL_FAILED:
        return fail(err, ERROR_FAILED,
                    "the server does not offer AUTH TLS, which ftpes demands; use ftps, sftp or ftp");
    case CURLE_PEER_FAILED_VERIFICATION:
        return fail(err, ERROR_FAILED,
                    "the server's identity cannot be verified; name its authority's certificate in "
                    "SSL_CERT_FILE, or add its SSH key to ~/.ssh/known_hosts");
    default:
        return fail(
            err, ERROR_FAILED,
            "the download failed (%s); check that the URL is http(s), ftp(s), ftpes or sftp, its path and "
            "credentials, and that special characters are percent-encoded",
            cause);
    }
}

static bool transfer(struct url_download *download, struct error *err)
{
    /* After the first page, what a failed attempt or a redirect has left is passed over. */
    if (!download->pages)
        spool_free(download->body);
    download->start = download->body->size;
    if (!spool_append(download->body, text_of(""), err))
        return false;
    curl_multi_add_handle(download->multi, download->curl);
    int running = 1;
    while (curl_multi_perform(download->multi, &running) == CURLM_OK && running) {
        if (!waiter_tick(download->waiter, err)) {
            curl_multi_remove_handle(download->multi, download->curl);
            return false;
        }
        curl_multi_poll(download->multi, NULL, 0, WAIT_TICK_MS, NULL);
    }
    const CURLMsg *done = curl_multi_info_read(download->multi, &(int){ 0 });
    CURLcode code = done ? done->data.result : CURLE_FAILED_INIT;
    curl_multi_remove_handle(download->multi, download->curl);
    return code == CURLE_OK || fail_transfer(code, err);
}

/* Only 200 and 203 carry a whole feed: 204 has no body, and 206 a part of one. */
static bool check_status(const struct url_download *download, struct error *err)
{
    long status = 0;
    curl_easy_getinfo(download->curl, CURLINFO_RESPONSE_CODE, &status);
    if (strncasecmp(download->url, "http", strlen("http")) != 0 || status == 200 || status == 203)
        return true;
    if (status >= 500 || status == 408 || status == 429)
        return fail(err, ERROR_TRANSIENT, "the server answered with HTTP status %ld", status);
    return fail(err, ERROR_FAILED, "the server answered with HTTP status %ld; check %s", status,
                status == 401 || status == 403 ? "the credentials in the URL or in `headers`" : "the URL");
}

static bool ends_by_hanging_up(CURL *curl)
{
    long version = 0;
    curl_off_t length = -1;
    curl_easy_getinfo(curl, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    struct curl_header *chunked;
    return (version == CURL_HTTP_VERSION_1_0 || version == CURL_HTTP_VERSION_1_1) && length < 0 &&
           curl_easy_header(curl, "Transfer-Encoding", 0, CURLH_HEADER, -1, &chunked) != CURLHE_OK;
}

/*
 * An answer that ends by closing the connection does not show a cut, so its content must. An archive has its
 * own checksum, and text should end with a line end or a closing bracket.
 */
static bool check_end(const struct url_download *download, struct error *err)
{
    const struct spool *body = download->body;
    if (body->size - download->start < SAMPLE_BYTES || !ends_by_hanging_up(download->curl))
        return true;
    CLEANUP(buffer_free) struct buffer start = { 0 }, end = { 0 };
    if (!spool_read(body, download->start, SAMPLE_BYTES, &start, err) ||
        !spool_read(body, body->size - 2, 2, &end, err))
        return false;
    const char *last = end.data[1] ? end.data + 1 : end.data; /* UTF-16LE ends with a zero */
    return unpack_recognizes(buffer_text(&start)) || strchr("\r\n}]>", *last) ||
           fail(err, ERROR_TRANSIENT,
                "the download seems cut short (it has no stated length, and ends in mid-line)");
}

static bool fetch(struct url_download *download, struct error *err)
{
    CLEANUP(freep) char *url = string_copy(download->next);
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        if (download->allowed && !url_is_under(url, download->allowed))
            return fail(err, ERROR_FAILED, "%s is not under the resource's allow_urls",
                        redirects ? "it redirects to a URL that" : "it");
        free(download->answered);
        download->answered = TAKE(url);
        aim_at(download, download->answered, redirects || download->pages);
        if (!transfer(download, err))
            return false;
        const char *location = NULL;
        curl_easy_getinfo(download->curl, CURLINFO_REDIRECT_URL, &location);
        if (!location)
            return check_status(download, err) && check_end(download, err);
        url = url_resolve(download->answered, location);
        if (!url)
            return fail(err, ERROR_FAILED,
                        "it redirects to a URL that is not well-formed; tell the supplier");
    }
    return fail(err, ERROR_FAILED, "there are more than %d redirects; check the URL and its credentials",
                MOST_REDIRECTS);
}

static int64_t pause_ms(const struct url_download *download, int attempt)
{
    curl_off_t asked_seconds = 0;
    curl_easy_getinfo(download->curl, CURLINFO_RETRY_AFTER, &asked_seconds);
    int64_t asked_ms = MIN(asked_seconds, LONGEST_PAUSE_SECONDS) * 1000;
    return MAX(asked_ms, FIRST_PAUSE_MS << (attempt - 1));
}

static bool fetch_patiently(struct url_download *download, struct error *err)
{
    CLEANUP(freep) char *shown = url_shown(download->url);
    for (int attempt = 1; !fetch(download, err); attempt++) {
        if (err->kind != ERROR_TRANSIENT)
            return false;
        if (attempt == ATTEMPTS)
            return fail(err, ERROR_FAILED,
                        "%s, in the last of %d attempts; run again later, or ask the supplier", err->message,
                        ATTEMPTS);
        log_info("%s: %s; trying again", shown, err->message);
        if (!wait_ms(pause_ms(download, attempt), download->waiter, err))
            return false;
    }
    return true;
}

/* Some servers answer any page number with the last page or an empty one, and link on for ever. */
static bool count_page(struct url_download *download, struct error *err)
{
    const struct spool *body = download->body;
    CLEANUP(buffer_free) struct buffer block = { 0 };
    uint64_t hash = 0;
    for (uint64_t at = download->start; at < body->size; at += block.length) {
        if (!spool_read(body, at, MIN(body->size - at, SOURCE_BLOCK_BYTES), &block, err))
            return false;
        hash = XXH3_64bits_withSeed(block.data, block.length, hash);
    }
    download->equal_pages = hash == download->last_hash ? download->equal_pages + 1 : 1;
    download->last_hash = hash;
    if (download->equal_pages == MOST_EQUAL_PAGES)
        return fail(
            err, ERROR_FAILED,
            "the last %d pages are the same, and each links to another; ask the supplier to end the loop",
            MOST_EQUAL_PAGES);
    return download->pages + 1 < MOST_PAGES ||
           fail(err, ERROR_FAILED,
                "there are more pages than the limit of %d; ask for larger ones in the URL", MOST_PAGES);
}

static int compare_urls(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* Makes `url` the next page, and takes ownership of it. False if it has been fetched already. */
static bool go_to(struct url_download *download, char *url)
{
    char **found = tsearch(url, &download->visited, compare_urls);
    if (!found)
        abort();
    download->next = *found;
    if (*found == url)
        return true;
    free(url);
    return false;
}

/* How the current answer names the next page, or NULL if it is the last. */
static char *find_next(const struct url_download *download)
{
    char *reference = NULL;
    struct curl_header *header;
    for (size_t i = 0;
         !reference && curl_easy_header(download->curl, "Link", i, CURLH_HEADER, -1, &header) == CURLHE_OK;
         i++)
        reference = link_find_next(header->value);
    return reference;
}

static bool turn_page(struct url_download *download, struct error *err)
{
    CLEANUP(freep) char *reference = find_next(download);
    download->next = NULL;
    /* Some servers end with an empty link. */
    if (!reference || !*reference)
        return true;
    CLEANUP(freep) char *url = url_resolve(download->answered, reference);
    if (!url || !url_is_http(url))
        return fail(err, ERROR_FAILED,
                    "its link to the next page is not a well-formed http or https URL; tell the supplier");
    if (!go_to(download, TAKE(url)))
        return fail(
            err, ERROR_FAILED,
            "its link to the next page leads to one already fetched; ask the supplier to end the loop");
    return count_page(download, err);
}

bool download_has_page(const struct url_download *download)
{
    return download->next != NULL;
}

bool download_page(struct url_download *download, struct spool *spool, uint64_t *start, time_t *modified,
                   struct error *err)
{
    download->body = spool;
    download->err = err;
    if (!fetch_patiently(download, err) || !turn_page(download, err))
        return download->pages && fail_at(err, "page %zu", download->pages + 1);
    download->pages++;
    curl_off_t stated = -1;
    curl_easy_getinfo(download->curl, CURLINFO_FILETIME_T, &stated);
    *modified = stated;
    *start = download->start;
    return true;
}

struct url_download *download_new(const char *url, const struct strings *headers,
                                  const struct strings *allowed, struct waiter waiter)
{
    CURL *curl = url_new_handle();
    struct url_download *download = allocate(1, sizeof *download);
    *download =
        (struct url_download){ url, waiter, .multi = curl_multi_init(), .curl = curl, .allowed = allowed };
    for (size_t i = 0; i < headers->count; i++)
        download->headers = curl_slist_append(download->headers, headers->items[i]);
    set_options(download);
    go_to(download, string_copy(url));
    return download;
}

void download_free(struct url_download *download)
{
    curl_easy_cleanup(download->curl);
    curl_multi_cleanup(download->multi);
    curl_slist_free_all(download->headers);
    tdestroy(download->visited, free);
    free(download->answered);
    free(download);
}
