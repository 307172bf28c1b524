#include "common/pg/hosts.h"

#include "common/base/text.h"

#include <libpq-fe.h>
#include <sys/param.h>

DEFINE_CLEANUP(PQconninfoOption *, PQconninfoFree)

static const char *value_of(const PQconninfoOption *options, const char *keyword)
{
    while (strcmp(options->keyword, keyword) != 0)
        options++;
    return options->val ?: "";
}

/*
 * Catches a password with an unescaped @ or /, part of which libpq takes for the host, port or database.
 * libpq would quote that part in its error message.
 */
static bool is_sound(const char *url, const PQconninfoOption *options)
{
    const char *port = value_of(options, "port");
    bool has_stray_at = strchr(value_of(options, "host"), '@') || strchr(value_of(options, "dbname"), '@');
    return !port[strspn(port, "0123456789,")] &&
           !(has_stray_at && strstr(url, "://") && strchr(strchr(url, '/') + 2, ':'));
}

static size_t count_items(const char *list)
{
    size_t count = 1;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

static char *rotate(const char *list, size_t turn)
{
    const char *first = list;
    for (size_t skip = turn % count_items(list); skip; skip--)
        first += strcspn(first, ",") + 1;
    return first == list ? string_copy(list) : string_format("%s,%.*s", first, (int)(first - list - 1), list);
}

bool hosts_read(const char *url, size_t turn, struct hosts *hosts, struct error *err)
{
    CLEANUP(PQconninfoFreep) PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (!options || !is_sound(url, options))
        return fail(err, ERROR_CONFIG,
                    "the database setting is not valid; write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                    "with characters such as @, / and %% in the password percent-encoded");
    const char *names = value_of(options, "host"), *addresses = value_of(options, "hostaddr");
    *hosts =
        (struct hosts){ rotate(names, turn), rotate(addresses, turn), rotate(value_of(options, "port"), turn),
                        MAX(count_items(names), count_items(addresses)) };
    return true;
}

void hosts_free(struct hosts *hosts)
{
    free(hosts->names);
    free(hosts->addresses);
    free(hosts->ports);
}
