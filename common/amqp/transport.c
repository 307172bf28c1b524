#include "common/amqp/transport.h"

#include "common/amqp/dial.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static bool lost(const struct transport *transport, const char *cause, struct error *err)
{
    return fail(err, ERROR_TRANSIENT, "lost the connection to the broker at %s: %s", transport->address->name,
                cause ?: "closed by the other end");
}

static const char *tls_reason(void)
{
    unsigned long code = ERR_peek_error();
    if (ERR_SYSTEM_ERROR(code))
        return strerror(ERR_GET_REASON(code));
    return ERR_reason_error_string(code) ?: "unknown TLS error";
}

/* True if the TLS call that gave `result` only has to be repeated later. */
static bool tls_would_block(const struct transport *transport, int result, struct error *err)
{
    int status = SSL_get_error(transport->tls, result);
    if (status == SSL_ERROR_WANT_READ || status == SSL_ERROR_WANT_WRITE)
        return true;
    if (status != SSL_ERROR_SSL)
        return lost(transport, status == SSL_ERROR_SYSCALL && errno ? strerror(errno) : NULL, err);
    long verdict = SSL_get_verify_result(transport->tls);
    if (verdict != X509_V_OK)
        return fail(err, ERROR_CONFIG,
                    "cannot trust the certificate of the broker at %s: %s; it must be valid for the URL's "
                    "host and signed by an authority in broker_ca_file or, without that, the system's",
                    transport->address->name, X509_verify_cert_error_string(verdict));
    if (transport->has_received)
        return lost(transport, tls_reason(), err);
    return fail(err, ERROR_CONFIG,
                "cannot agree on TLS with the broker at %s: %s; check that this is its amqps port, with TLS "
                "1.2 or later and no demand for a client certificate",
                transport->address->name, tls_reason());
}

DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)

static bool tls_prepare(struct transport *transport, const char *ca_file, struct error *err)
{
    ERR_clear_error();
    CLEANUP(SSL_CTX_freep) SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
        return fail(err, ERROR_CONFIG, "cannot set up TLS: %s", tls_reason());
    if (!(ca_file ? SSL_CTX_load_verify_file(context, ca_file) : SSL_CTX_set_default_verify_paths(context)))
        return fail(err, ERROR_CONFIG,
                    "cannot load certificates from %s: %s; broker_ca_file must name a PEM file",
                    ca_file ?: "the system's store", tls_reason());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* AMQP's frames show a cut by themselves */

    SSL *tls = transport->tls = SSL_new(context);
    const char *host = transport->address->host;
    if (!tls || !SSL_set_fd(tls, transport->fd) ||
        !(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) ||
          (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host))))
        return fail(err, ERROR_CONFIG, "cannot set up TLS for %s: %s", host, tls_reason());
    signal(SIGPIPE, SIG_IGN); /* OpenSSL writes without MSG_NOSIGNAL */
    return true;
}

static bool tls_shake_hands(struct transport *transport, int64_t timeout_ms, struct waiter waiter,
                            struct error *err)
{
    for (int64_t deadline = clock_ms() + timeout_ms; clock_ms() < deadline;) {
        ERR_clear_error();
        int result = SSL_connect(transport->tls);
        if (result == 1)
            return true;
        short events = SSL_want_write(transport->tls) ? POLLOUT : POLLIN;
        if (!tls_would_block(transport, result, err) ||
            wait_for_fd(transport->fd, events, WAIT_TICK_MS, waiter, err) == WAIT_ABORTED)
            return false;
    }
    return lost(transport, "the TLS handshake timed out", err);
}

bool transport_open(struct transport *transport, const struct address *address, const char *ca_file,
                    int64_t timeout_ms, struct waiter waiter, struct error *err)
{
    if (!dial(address, timeout_ms, waiter, &transport->fd, err))
        return false;
    transport->address = address;
    return !address->tls ||
           (tls_prepare(transport, ca_file, err) && tls_shake_hands(transport, timeout_ms, waiter, err));
}

static bool plain_outcome(const struct transport *transport, ssize_t result, size_t *moved, struct error *err)
{
    *moved = result > 0 ? (size_t)result : 0;
    if (result > 0 || (result < 0 && (errno == EAGAIN || errno == EINTR)))
        return true;
    return lost(transport, result < 0 ? strerror(errno) : NULL, err);
}

static bool tls_outcome(const struct transport *transport, int result, size_t *moved, struct error *err)
{
    *moved = result > 0 ? (size_t)result : 0;
    return result > 0 || tls_would_block(transport, result, err);
}

bool transport_read(struct transport *transport, char *room, size_t size, size_t *moved, struct error *err)
{
    bool alive;
    if (transport->tls) {
        ERR_clear_error();
        alive = tls_outcome(transport, SSL_read(transport->tls, room, (int)size), moved, err);
    } else {
        alive = plain_outcome(transport, recv(transport->fd, room, size, 0), moved, err);
    }
    transport->has_received |= *moved > 0;
    return alive;
}

bool transport_write(struct transport *transport, struct text bytes, size_t *moved, struct error *err)
{
    if (!transport->tls)
        return plain_outcome(transport, send(transport->fd, bytes.data, bytes.length, MSG_NOSIGNAL), moved,
                             err);
    ERR_clear_error();
    return tls_outcome(transport, SSL_write(transport->tls, bytes.data, (int)bytes.length), moved, err);
}

void transport_close(struct transport *transport)
{
    SSL_free(transport->tls);
    if (transport->address)
        close(transport->fd);
    *transport = (struct transport){ 0 };
}
