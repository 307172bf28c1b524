/*
 * The setting `instances`: a list of suppliers, each with variables. The definition of a resource is read
 * once for each of them, and gives a `struct resource` each time.
 */
#pragma once

#include "common/base/list.h"
#include "common/config/setting.h"

struct instance {
    const char *name;
    struct strings variables, values; /* ${NAME} in a value is expanded only when the value is used */
};

struct instance_list {
    char *owner, *borrowed_from; /* the resource with the setting; the one whose list it names, or NULL */
    struct instance *items;
    size_t count;
};

/* The lists of all files. They are collected before any resource is read; see read_files in config.c. */
struct instance_lists {
    struct instance_list *items;
    size_t count;
    bool is_complete;
};

/* Adds the lists in the group `resources` to `origin->lists`. */
MUST_CHECK bool instances_collect(const config_setting_t *resources, struct origin *origin,
                                  struct error *err);

/* Finds a resource's list, following names of other resources. `*list` is NULL if it has no instances. */
MUST_CHECK bool instances_of(const config_setting_t *resource, const struct origin *origin,
                             const struct instance_list **list, struct error *err);

/* NULL if there is no instance, or it has no such variable. */
const char *instance_value(const struct instance *instance, const char *variable);

void instance_lists_free(struct instance_lists *lists);

/* Only makes `instances` a known setting: instances_collect has read it already. */
extern const struct setting_kind kind_instances;
