/* The setting `instances`: lists of suppliers, for each of which a resource's definition is read once. */
#pragma once

#include "common/base/list.h"
#include "common/config/setting.h"

struct instance {
    const char *name;
    struct strings variables, values; /* the values as written: the environment is asked when one is used */
};

struct instance_list {
    char *owner, *borrowed_from; /* resources' names; the second is NULL for a list of its own */
    struct instance *items;
    size_t count;
};

/* All files are surveyed before any resource is read, so that a list may be borrowed from anywhere. */
struct instance_lists {
    struct instance_list *items;
    size_t count;
    bool is_complete;
};

/* Notes the lists of a group of resources. */
MUST_CHECK bool instances_collect(const config_setting_t *resources, struct origin *origin,
                                  struct error *err);

/* `*list` is NULL for a resource without instances. */
MUST_CHECK bool instances_of(const config_setting_t *resource, const struct origin *origin,
                             const struct instance_list **list, struct error *err);

/* NULL if there is no instance, or it has no such variable. */
const char *instance_value(const struct instance *instance, const char *variable);

void instance_lists_free(struct instance_lists *lists);

/* Reads nothing, since the survey has. */
extern const struct setting_kind kind_instances;
