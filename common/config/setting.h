/*
 * The machinery behind the settings tables (settings.c): it reads, prints and frees a struct by walking a
 * table that gives the name, kind and offset of each member. Every failure is an ERROR_CONFIG that starts
 * with the file and line. After one, the struct is partly filled and must still be released.
 */
#pragma once

#include "common/config/include.h"

#include <libconfig.h>

struct setting;

/* Where settings are being read from. */
struct origin {
    const struct expanded *file;  /* NULL for stored settings, whose strings are taken as they are */
    const char *folder, *content; /* the base of relative paths; the text being parsed */
    char **unusable;              /* receives the message about an unset variable in a DEFERRED setting */
    struct instance_lists *lists;
    const struct instance *instance; /* the one whose variables ${NAME} may use, or NULL */
};

/* A type of setting. `field` points at the member of the struct, whose C type each kind fixes. */
struct setting_kind {
    bool (*read)(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                 void *field, struct error *err);
    /* Prints the value in the file's syntax, or nothing if it is unset. Only STORED settings need it. */
    void (*print)(const struct setting *setting, const void *field, struct buffer *out);
    void (*release)(void *field); /* NULL if the field owns no memory */
};

enum setting_flag {
    SETTING_STORED = 1 << 0,   /* kept with each run, for consumers */
    SETTING_PATH = 1 << 1,     /* relative to the file's folder */
    SETTING_DEFERRED = 1 << 2, /* an unset ${VAR} in it is an error only for those who use it */
    SETTING_REPEATS = 1 << 3,  /* a list that may have a string twice */
};

struct setting {
    const char *name; /* NULL ends a table */
    const struct setting_kind *kind;
    size_t offset;
    unsigned flags;
    const char *fallback;          /* the default, in the file's syntax */
    int64_t min, max;              /* of a count, a size in bytes or a duration in seconds */
    const char *const *choices;    /* ends with NULL; "" stands for unset */
    const struct setting *members; /* of kind_group; `name = value` sets the first */
    const char *environment;       /* a variable that overrides the file */
};

/*
 * The C type of the member, for each kind:
 * - kind_string: char *
 * - kind_strings: struct strings, from one value or a list
 * - kind_pairs: struct strings, with names and values in turn
 * - kind_bool: bool
 * - kind_count, kind_size, kind_duration: int64_t; the last in milliseconds
 * - kind_amount: struct amount
 * - kind_choice: an enum in the order of `choices`
 * - kind_group: a struct that `members` describes
 * - kind_heading: struct feed_heading
 */
extern const struct setting_kind kind_string, kind_strings, kind_bool, kind_count, kind_duration, kind_amount,
    kind_choice, kind_pairs, kind_group, kind_size, kind_heading;

/* Any single value, as text, with its variables replaced. NULL on failure; the caller frees it. */
char *setting_read_text(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        struct error *err);

/* Fails with "NAME must be EXPECTED". */
bool setting_fail_expecting(const struct setting *setting, const char *expected, const config_setting_t *node,
                            const struct origin *origin, struct error *err);

/* Appends a string in the file's syntax. */
void setting_quote(const char *string, struct buffer *out);

/* Prefixes the file and line of `node` to an error and returns false. */
bool fail_in_setting(const config_setting_t *node, const struct origin *origin, struct error *err);

/* As `fail` with ERROR_CONFIG, and then fail_in_setting. */
#define fail_setting(node, origin, err, ...) \
    (error_set(err, ERROR_CONFIG, __VA_ARGS__), fail_in_setting(node, origin, err))

/* For a setting that takes one item or a list of them: gives item `index`, or NULL past the last. */
const config_setting_t *setting_item(const config_setting_t *node, unsigned index);

MUST_CHECK bool setting_require_group(const config_setting_t *node, const struct origin *origin,
                                      struct error *err);

/* Fill a zeroed struct in this order. settings_read skips the settings that the environment overrides. */
void settings_apply_defaults(const struct setting *table, void *object);
void settings_apply_environment(const struct setting *table, void *object);
MUST_CHECK bool settings_read(const struct setting *table, const config_setting_t *group,
                              struct origin *origin, void *object, struct error *err);

/* Prints `name = value;` for each STORED setting that is set, with `separator` after each. */
void settings_print(const struct setting *table, const void *object, const char *separator,
                    struct buffer *out);

/* Frees what the members own, but not `object` itself. */
void settings_release(const struct setting *table, void *object);

/* Releases each of `count` structs of `size` bytes, and frees the array. */
void settings_free_array(const struct setting *table, void *items, size_t count, size_t size);

/* Parses `origin->content` and reads its top level. */
MUST_CHECK bool settings_parse(const struct setting *table, struct origin *origin, void *object,
                               struct error *err);
