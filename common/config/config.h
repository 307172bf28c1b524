/*
 * The configuration, as loaded. docs/configuration.md explains the settings; settings.c lists them and says
 * how to add one. A member is named after its setting unless settings.c says otherwise, and is zero or NULL
 * if the setting is not given and has no default.
 *
 * A configuration owns all that it points to, and is only read once loaded, so threads may share it. Every
 * failure here is an ERROR_CONFIG.
 */
#pragma once

#include "common/amqp/broker.h"
#include "common/base/list.h"
#include "common/config/each.h"
#include "common/read/feed.h"

/* A count of rows, or a share of them. */
struct amount {
    enum { AMOUNT_UNSET, AMOUNT_COUNT, AMOUNT_PERCENT } unit;
    double size;
};

/* The amount in rows, where a share is one of `whole`. -1 if it is unset. */
int64_t amount_of(struct amount amount, int64_t whole);

struct spelling_settings {
    char *decimal, *date_format, *timezone;
};

struct lookup_settings {
    char *table, *by, *take;
    struct strings match; /* column, value, column, value... */
    bool create;
};

struct column_settings {
    char *column, *from, *value, *fallback; /* the last is the setting `default` */
    char *extract, *split;
    char *type;         /* for a plugin; a table has its own */
    struct strings map; /* from, to, from, to... */
    /*
     * Also set on the constants that feedd derives from `default` or `restore`, so that column_owns is false
     * for them and they do not limit removals.
     */
    bool optional;
    enum { OWNS_UNSET, OWNS_TRUE, OWNS_FALSE } owns;
    struct lookup_settings lookup;
    struct spelling_settings spelling;
    char *currency;
    char *borrowed_decimal; /* set by a run: the feed's decimal mark, if this column showed none */
};

struct columns {
    struct column_settings *items;
    size_t count;
};

struct condition {
    char *from;
    struct strings values, not_values;
    enum { PRESENT_UNSET, PRESENT_TRUE, PRESENT_FALSE } present;
};

struct conditions {
    struct condition *items;
    size_t count;
};

struct missing_settings {
    enum { MISSING_KEEP, MISSING_DELETE } action;
    char *column, *value, *restore; /* with a column, rows are marked instead */
    char *scope;
    struct amount most;
};

static inline bool missing_removes(const struct missing_settings *missing)
{
    return missing->action == MISSING_DELETE || missing->column;
}

/* Whether the column is a constant that marks the feed's own rows, so that only those may be removed. */
bool column_owns(const struct column_settings *column, const struct missing_settings *missing);

struct history_settings {
    char *table;
    struct strings columns;
};

enum mode { MODE_UPSERT, MODE_INSERT, MODE_UPDATE };

struct resource {
    char *name, *queue;
    char *instance; /* NULL unless it is one of `instances` */
    struct feed_settings feed;
    char *table;
    struct strings key;
    struct columns columns;
    enum mode mode;
    enum { EMPTY_NULL, EMPTY_KEEP } empty;
    struct conditions where;
    struct strings fill_down;
    struct each_steps each;
    struct spelling_settings spelling;
    int64_t chunk_size, timeout_ms;
    struct amount max_rejects;
    struct missing_settings missing;
    struct history_settings history;
    char *writer;           /* a plugin's name; NULL for PostgreSQL */
    struct strings options; /* name, value, name, value... */
    bool accepts_json;
    char *notify_url;
    struct strings allowed_urls;
    struct strings groups, after;
    char *unusable; /* why its source cannot be read here: a variable that only producers need is unset */
};

struct resources {
    struct resource *items; /* each comes after those named in its `after` */
    size_t count;
};

/* A resource appears once for each instance, side by side. Counts those from `first` on: at least 1. */
size_t resources_count_instances(const struct resources *resources, size_t first);

struct config {
    char *path; /* of its main file, or NULL */
    char *database, *plugin_folder, *log_format;
    struct strings broker_urls;
    struct broker_settings broker;
    int64_t give_up_ms, retention_ms, max_attempts;
    struct service_settings {
        char *listen, *token_file, *state_folder;
        int64_t parallel, max_upload;
    } service;
    struct resources resources;
    char *unusable; /* why the broker cannot be used: a variable in its URL is unset */
};

/* A NULL path is $FEEDD_CONFIG, else the installed feedd.conf, which need not exist if `optional`. */
struct config *config_load(const char *path, bool optional, struct error *err);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

/* Logs the outcome of a daemon's reload. `err` is read only if it failed. */
void config_log_reload(bool is_loaded, const struct error *err);

/* Applies the settings that concern the whole process, which is `log_format`. */
void config_adopt(const struct config *config);

/* Fails unless a broker is set and usable. Loading does not check that, since --direct needs none. */
MUST_CHECK bool config_require_broker(const struct config *config, struct error *err);

/* Resources that are borrowed from a configuration. Start with a zeroed one. */
struct selection {
    const struct resource **items;
    size_t count;
};

/* Selects the group's members, else the named resources, else all, in the configuration's order. */
MUST_CHECK bool config_select(const struct config *config, const struct strings *names, const char *group,
                              struct selection *selection, struct error *err);
/* Drops the instances that are not named, if any are. Resources without instances stay. */
MUST_CHECK bool selection_keep_instances(struct selection *selection, const struct strings *names,
                                         struct error *err);
/* Drops the resources that only take messages. */
void selection_keep_feeds(struct selection *selection);
void selection_free(struct selection *selection);

/* A resource with every default and nothing else. */
struct resource *resource_new(void);
void resource_free(struct resource *resource);
DEFINE_CLEANUP(struct resource *, resource_free)

/*
 * Print and parse the SETTING_STORED settings in the configuration's syntax, which is how a run passes them
 * to consumers. The caller frees the results.
 */
char *resource_print(const struct resource *resource);
struct resource *resource_parse(const char *printed, struct error *err);

void columns_free(struct columns *columns);

/* Copies the settings that a run stores. */
struct resource *resource_copy(const struct resource *resource);

/* "name", or "name/instance". The caller frees it. */
char *resource_label(const struct resource *resource);

/* Whether two resources may concern the same rows. They do not if they are of different instances. */
bool resources_overlap(const struct resource *one, const struct resource *other);

/* Appends a deep copy. */
struct column_settings *columns_add(struct columns *columns, const struct column_settings *column);
