#include "common/amqp/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

const char *tls_reason(void)
{
    unsigned long code = ERR_peek_error();
    if (ERR_SYSTEM_ERROR(code))
        return strerror(ERR_GET_REASON(code));
    return ERR_reason_error_string(code) ?: "unknown TLS error";
}

static bool load_client_certificate(amqp_socket_t *socket, const struct broker_settings *settings,
                                    struct error *err)
{
    const char *key_file = settings->key_file ?: settings->cert_file;
    /* With no passphrase at all, OpenSSL would ask for one on the terminal. */
    amqp_ssl_socket_set_key_passwd(socket, "");
    if (amqp_ssl_socket_set_key(socket, settings->cert_file, key_file) == AMQP_STATUS_OK &&
        SSL_CTX_check_private_key(amqp_ssl_socket_get_context(socket)))
        return true;
    return fail(
        err, ERROR_CONFIG,
        "cannot load the client certificate %s with the key in %s: %s; broker_cert_file and "
        "broker_key_file must name PEM files that belong together, and the key must have no passphrase",
        settings->cert_file, key_file, tls_reason());
}

bool tls_configure(amqp_socket_t *socket, const struct address *address,
                   const struct broker_settings *settings, struct error *err)
{
    /* rabbitmq-c 0.11 has no call for the system's authorities, so these go to OpenSSL directly. */
    SSL_CTX *context = amqp_ssl_socket_get_context(socket);
    const char *ca_file = settings->ca_file;
    ERR_clear_error();
    if (!(ca_file ? SSL_CTX_load_verify_file(context, ca_file) : SSL_CTX_set_default_verify_paths(context)))
        return fail(err, ERROR_CONFIG,
                    "cannot load certificates from %s: %s; broker_ca_file must name a PEM file",
                    ca_file ?: "the system's store", tls_reason());

    /* OpenSSL checks the host in place of rabbitmq-c, whose check refuses a certificate for an IP address. */
    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(context);
    if (!SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
        !(X509_VERIFY_PARAM_set1_ip_asc(expected, address->host) ||
          X509_VERIFY_PARAM_set1_host(expected, address->host, 0)))
        return fail(err, ERROR_CONFIG, "cannot set up TLS for %s: %s", address->host, tls_reason());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    amqp_ssl_socket_set_verify_hostname(socket, false);

    /* A cut connection is an outage and no TLS error. AMQP's frames reveal a truncated message anyway. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return !settings->cert_file || load_client_certificate(socket, settings, err);
}
