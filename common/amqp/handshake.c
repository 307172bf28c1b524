#include "common/amqp/handshake.h"

#include "common/amqp/refusal.h"
#include "common/amqp/tls.h"
#include "common/base/handoff.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum { DEFAULT_HEARTBEAT_S = 30, NOT_CONNECTED = -1 };

/*
 * Shared by the caller and the thread; the last to let go frees it. A caller that stops waiting interrupts a
 * connected thread with shutdown(). Before that there is no socket to shut down, so the thread is left to end
 * by itself.
 */
struct handshake {
    atomic_int owners;
    atomic_bool resolved, abandoned;
    atomic_int socket_fd; /* a duplicate, since rabbitmq-c closes its own descriptor when a call fails */
    int done_fd;

    struct address address;
    struct handshake_limits limits;
    int heartbeat_s;
    amqp_connection_state_t state;
    long certificate_verdict;
    bool succeeded;
    struct error error;
};

static void handshake_release(struct handshake *handshake)
{
    if (--handshake->owners > 0)
        return;
    amqp_destroy_connection(handshake->state);
    if (handshake->socket_fd != NOT_CONNECTED)
        close(handshake->socket_fd);
    if (handshake->done_fd >= 0)
        close(handshake->done_fd);
    address_free(&handshake->address);
    free(handshake);
}
DEFINE_CLEANUP(struct handshake *, handshake_release)

static struct timeval timeval_of(int64_t ms)
{
    return (struct timeval){ ms / 1000, ms % 1000 * 1000 };
}

static void note_connected(struct handshake *handshake, int fd)
{
    if (handshake->socket_fd == NOT_CONNECTED)
        handshake->socket_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (handshake->abandoned)
        shutdown(fd, SHUT_RDWR);
}

/* OpenSSL calls this at each step. It is the only access to the TLS session that rabbitmq-c allows. */
static void watch_tls(const SSL *tls, int step, int result)
{
    (void)result;
    struct handshake *handshake = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
    handshake->certificate_verdict = SSL_get_verify_result(tls);
    if (step != SSL_CB_HANDSHAKE_START)
        return;
    note_connected(handshake, SSL_get_fd(tls));
    /* rabbitmq-c would send the IP address as the server name (SNI). This is NULL if the URL has no name. */
    SSL_set_tlsext_host_name((SSL *)tls, X509_VERIFY_PARAM_get0_host(SSL_get0_param((SSL *)tls), 0));
}

/* The broker's first frame carries its properties. */
static bool was_greeted(const struct handshake *handshake)
{
    return amqp_get_server_properties(handshake->state)->num_entries > 0;
}

static bool has_received_data(int fd)
{
    struct tcp_info info = { 0 };
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info });
    return info.tcpi_data_segs_in > 0;
}

/* Explains a failure of TLS or of the login, on a socket that did connect. */
static bool explain_failure(const struct handshake *handshake, int status, struct error *err)
{
    const struct address *address = &handshake->address;
    if (handshake->certificate_verdict != X509_V_OK)
        return fail(err, ERROR_CONFIG,
                    "cannot trust the certificate of the broker at %s: %s; it must be valid for the URL's "
                    "host and signed by an authority in broker_ca_file or, without that, the system's",
                    address->name, X509_verify_cert_error_string(handshake->certificate_verdict));
    if (status == AMQP_STATUS_TIMEOUT || status == AMQP_STATUS_HEARTBEAT_TIMEOUT)
        return fail(err, ERROR_TRANSIENT, "the broker at %s does not answer", address->name);
    if (status == AMQP_STATUS_BROKER_UNSUPPORTED_SASL_METHOD)
        return fail(err, ERROR_CONFIG,
                    "the broker at %s takes no passwords; add PLAIN to its auth_mechanisms", address->name);
    if (was_greeted(handshake))
        return refusal_explain_send(address, status, err);
    if (ERR_GET_LIB(ERR_peek_error()) == ERR_LIB_SSL)
        return fail(
            err, ERROR_CONFIG,
            "cannot agree on TLS with the broker at %s: %s; check that this is its amqps port, with TLS "
            "1.2 or later, and that broker_cert_file is set and trusted if it demands a client "
            "certificate",
            address->name, tls_reason());
    /* A TLS port answers with an alert that is shorter than a frame, which rabbitmq-c does not report. */
    if (status == AMQP_STATUS_BAD_AMQP_DATA || status == AMQP_STATUS_WRONG_METHOD ||
        (!address->tls && has_received_data(handshake->socket_fd)))
        return fail(
            err, ERROR_CONFIG,
            "the server at %s does not speak AMQP 0-9-1; check the port, and whether it needs amqps://",
            address->name);
    return refusal_explain_loss(address, status, err);
}

/* rabbitmq-c drops the errno of a failed connect, so this connects once more to learn it. */
static int connect_errno(const struct addrinfo *peer, struct timeval timeout)
{
    int fd = socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    int cause = connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 ? ECONNREFUSED : errno;
    close(fd);
    return cause == EINPROGRESS ? ETIMEDOUT : cause;
}

/* An unknown name is an outage too: a container's name exists only while it runs. */
static bool unknown_host(const struct address *address, int status, struct error *err)
{
    return fail(err, ERROR_TRANSIENT, "cannot find the broker's host \"%s\": %s", address->host,
                gai_strerror(status));
}

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* Given the host's name, rabbitmq-c would give up at the first of its IP addresses that stays silent. */
static bool open_socket(struct handshake *handshake, struct error *err)
{
    const struct address *address = &handshake->address;
    CLEANUP(freep) char *port = string_format("%u", address->port);
    CLEANUP(freeaddrinfop) struct addrinfo *peers = NULL;
    int status = getaddrinfo(address->host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &peers);
    handshake->resolved = true;
    if (status != 0)
        return unknown_host(address, status, err);
    int cause = 0;
    for (const struct addrinfo *peer = peers; peer && !handshake->abandoned; peer = peer->ai_next) {
        char ip[NI_MAXHOST] = "";
        getnameinfo(peer->ai_addr, peer->ai_addrlen, ip, sizeof ip, NULL, 0, NI_NUMERICHOST);
        struct timeval timeout = timeval_of(handshake->limits.connect_ms);
        status =
            amqp_socket_open_noblock(amqp_get_socket(handshake->state), ip, (int)address->port, &timeout);
        if (status == AMQP_STATUS_OK) {
            note_connected(handshake, amqp_get_sockfd(handshake->state));
            return true;
        }
        if (handshake->socket_fd != NOT_CONNECTED)
            return explain_failure(handshake, status, err);
        cause = status == AMQP_STATUS_TIMEOUT ? ETIMEDOUT : connect_errno(peer, timeout);
    }
    return fail(err, ERROR_TRANSIENT, "cannot reach the broker at %s: %s", address->name, strerror(cause));
}

static amqp_table_entry_t capability(const char *name)
{
    return (amqp_table_entry_t){ amqp_cstring_bytes(name),
                                 { AMQP_FIELD_KIND_BOOLEAN, .value.boolean = true } };
}

static bool log_in(struct handshake *handshake, struct error *err)
{
    /* Without these the broker reports neither an alarm nor a deleted queue. */
    amqp_table_entry_t capabilities[] = { capability("connection.blocked"),
                                          capability("consumer_cancel_notify") };
    amqp_table_entry_t properties[] = {
        text_entry("product", "feedd"),
        text_entry("version", FEEDD_VERSION),
        text_entry("connection_name", program_invocation_short_name),
        { amqp_cstring_bytes("capabilities"),
          { AMQP_FIELD_KIND_TABLE, .value.table = TABLE_OF(capabilities) } },
    };
    const struct address *address = &handshake->address;
    struct timeval timeout = timeval_of(handshake->limits.login_ms);
    amqp_set_handshake_timeout(handshake->state, &timeout);
    amqp_rpc_reply_t reply = amqp_login_with_properties(
        handshake->state, address->virtual_host, 1, LARGEST_FRAME, handshake->heartbeat_s,
        &TABLE_OF(properties), AMQP_SASL_METHOD_PLAIN, address->user, address->password);
    if (reply.reply_type == AMQP_RESPONSE_NORMAL)
        return true;
    if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION)
        return explain_failure(handshake, reply.library_error, err);
    const amqp_connection_close_t *close = reply.reply.decoded;
    refusal_explain(address, close->reply_code, close->reply_text, err);
    amqp_send_method(handshake->state, 0, AMQP_CONNECTION_CLOSE_OK_METHOD,
                     &(amqp_connection_close_ok_t){ 0 });
    return false;
}

static void *run_thread(void *context)
{
    CLEANUP(handshake_releasep) struct handshake *handshake = context;
    handshake->succeeded = open_socket(handshake, &handshake->error) && log_in(handshake, &handshake->error);
    eventfd_write(handshake->done_fd, 1);
    return NULL;
}

static bool create_socket(struct handshake *handshake, const struct broker_settings *settings,
                          struct error *err)
{
    bool tls = handshake->address.tls;
    amqp_connection_state_t state = handshake->state = amqp_new_connection();
    amqp_socket_t *socket = !state ? NULL : tls ? amqp_ssl_socket_new(state) : amqp_tcp_socket_new(state);
    if (!socket || handshake->done_fd < 0)
        return fail(err, ERROR_TRANSIENT, "cannot reach the broker at %s: %s", handshake->address.name,
                    strerror(errno));
    if (!tls)
        return true;
    SSL_CTX_set_app_data(amqp_ssl_socket_get_context(socket), handshake);
    SSL_CTX_set_info_callback(amqp_ssl_socket_get_context(socket), watch_tls);
    return tls_configure(socket, &handshake->address, settings, err);
}

/* Only the name lookup needs a limit here. rabbitmq-c limits every later step. */
static bool await_thread(struct handshake *handshake, struct waiter waiter, struct error *err)
{
    /* Twice the time, since a resolver spends 5 s on a dead name server before it asks the next. */
    enum wait_result result =
        wait_for_fd(handshake->done_fd, POLLIN, 2 * handshake->limits.connect_ms, waiter, err);
    if (result != WAIT_TIMEOUT)
        return result == WAIT_READY;
    return handshake->resolved ? wait_for_fd(handshake->done_fd, POLLIN, -1, waiter, err) == WAIT_READY
                               : unknown_host(&handshake->address, EAI_AGAIN, err);
}

/* Joins the thread unless a lookup or connect is stuck, so that it is not at work while the process exits. */
static void abandon_thread(struct handshake *handshake, pthread_t thread)
{
    handshake->abandoned = true;
    if (handshake->socket_fd != NOT_CONNECTED)
        shutdown(handshake->socket_fd, SHUT_RDWR);
    if (poll(&(struct pollfd){ .fd = handshake->done_fd, .events = POLLIN }, 1, WAIT_TICK_MS) > 0 ||
        handshake->socket_fd != NOT_CONNECTED)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
}

amqp_connection_state_t handshake_run(const char *url, const struct broker_settings *settings,
                                      struct handshake_limits limits, struct waiter waiter, struct error *err)
{
    CLEANUP(handshake_releasep) struct handshake *handshake = allocate(1, sizeof *handshake);
    *handshake = (struct handshake){
        .owners = 2,
        .socket_fd = NOT_CONNECTED,
        .done_fd = eventfd(0, EFD_CLOEXEC),
        .limits = limits,
        .heartbeat_s = (int)MIN((settings->heartbeat_ms + 999) / 1000 ?: DEFAULT_HEARTBEAT_S, UINT16_MAX),
    };
    pthread_t thread;
    if (!address_parse(url, &handshake->address, err) || !create_socket(handshake, settings, err) ||
        !thread_start(&thread, run_thread, handshake, err)) {
        handshake->owners--;
        return NULL;
    }
    if (!await_thread(handshake, waiter, err)) {
        abandon_thread(handshake, thread);
        return NULL;
    }
    pthread_join(thread, NULL);
    if (!handshake->succeeded) {
        *err = handshake->error;
        return NULL;
    }
    if (handshake->address.tls)
        SSL_CTX_set_info_callback(amqp_ssl_socket_get_context(amqp_get_socket(handshake->state)), NULL);
    return TAKE(handshake->state);
}
