/* The machinery behind the settings tables: reading, printing and freeing a struct by its table. */
#pragma once

#include "common/config/include.h"

#include <libconfig.h>

struct setting;

/* Where settings are being read from. */
struct origin {
    const struct expanded *file; /* NULL for stored settings, whose strings are taken as they are */
    const char *folder, *content;
    char **unusable; /* receives the complaint about a DEFERRED setting */
    struct instance_lists *lists;
    const struct instance *instance; /* whose variables are in reach, or NULL */
};

struct setting_kind {
    bool (*read)(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                 void *field, struct error *err);
    /* Prints nothing if it is unset. */
    void (*print)(const struct setting *setting, const void *field, struct buffer *out);
    void (*release)(void *field);
};

enum setting_flag {
    SETTING_STORED = 1 << 0,   /* kept with each run, for consumers */
    SETTING_PATH = 1 << 1,     /* relative to the file's folder */
    SETTING_DEFERRED = 1 << 2, /* an unset ${VAR} in it is an error only for those who use it */
    SETTING_REPEATS = 1 << 3,  /* a list that may hold a string twice */
};

struct setting {
    const char *name; /* NULL ends a table */
    const struct setting_kind *kind;
    size_t offset;
    unsigned flags;
    const char *fallback; /* in the file's syntax */
    int64_t min, max;
    const char *const *choices;    /* ends with NULL */
    const struct setting *members; /* of kind_group; a value alone stands for the first */
    const char *environment;       /* a variable that overrides the file */
};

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
MUST_CHECK bool setting_require_group(const config_setting_t *node, const struct origin *origin,
                                      struct error *err);

void settings_apply_defaults(const struct setting *table, void *object);
void settings_apply_environment(const struct setting *table, void *object);
MUST_CHECK bool settings_read(const struct setting *table, const config_setting_t *group,
                              struct origin *origin, void *object, struct error *err);

/* Prints `name = value;` for each STORED setting that is set, with `separator` after each. */
void settings_print(const struct setting *table, const void *object, const char *separator,
                    struct buffer *out);
void settings_release(const struct setting *table, void *object);

/* Parses `origin->content` and reads its top level. */
MUST_CHECK bool settings_parse(const struct setting *table, struct origin *origin, void *object,
                               struct error *err);
