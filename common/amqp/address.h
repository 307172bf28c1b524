/* Parses a broker's URL into its parts, with escapes decoded and defaults filled in. */
#pragma once

#include "common/base/error.h"

struct address {
    bool tls;
    char *user, *password, *host, *virtual_host;
    unsigned port;
    char *name; /* "host:port", for messages */
};

/* Call address_free whatever the result. An error quotes nothing: any part of a bad URL may be secret. */
MUST_CHECK bool address_parse(const char *url, struct address *address, struct error *err);
void address_free(struct address *address);
