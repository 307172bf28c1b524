#include "common/pg/refusal.h"

#include "common/base/list.h"

#include <fnmatch.h>

/*
 * libpq reports a failure to connect only as text, so these are fnmatch patterns. The server's part is
 * matched by SQLSTATE. The words of libpq and PgBouncer are always English, since feedd sets no locale.
 */
static const char *const patterns[] = {
    /* PostgreSQL: no such role, a wrong password, no such database, no CONNECT privilege. */
    "* 28000:*",
    "* 28P01:*",
    "* 3D000:*",
    "* 42501:*",
    /* PgBouncer also uses 08P01 for a full pool, so its wording must decide. */
    "* 08P01: *authentication failed*",
    "* 08P01: no such user*",
    "* 08P01: no such database*",
    "* 08P01: *\" does not exist*",
    "* 08P01: permission denied*",
    "* 08P01: login rejected*",
    "* 08P01: SSL required*",
    "* 08P01: unsupported startup parameter*",
    /* libpq: a setting that it cannot use. */
    "invalid *",
    "*invalid integer value*for connection option*",
    "could not match *",
    "definition of service *",
    "service file *",
    "weak sslmode *",
    /* libpq: the server cannot give the encryption or authentication that the settings require. */
    "*server does not support SSL*",
    "*certificate file \"*",
    "*private key file \"*",
    "*certificate verify failed*",
    "*does not match host name*",
    "*channel binding*required*",
    "*GSSAPI encryption required*",
    "*authentication method requirement*",
};

bool refusal_is_lasting(const char *message)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], message, 0) == 0)
            return true;
    return false;
}
