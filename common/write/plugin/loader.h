/* The plugins that one thread has open. Only this process's configuration names them and their options. */
#pragma once

#include "common/config/config.h"
#include "include/feedd/writer.h"

struct plugin {
    const struct resource *resource;
    void *library, *state;
    const struct feedd_writer *writer;
    struct strings values;
    struct feedd_setup setup;
    bool is_open;
    struct plugin *next;
};

/* With only `config` set, it is ready. */
struct plugins {
    const struct config *config;
    struct plugin *first;
};

/* Loads and opens a resource's, unless that has been done. A wrong name, ABI or option is an ERROR_CONFIG. */
struct plugin *plugins_open(struct plugins *plugins, const struct resource *resource, struct error *err);

/* The same, for a check at the start: true also if it has no plugin, or if that asks for a retry. */
MUST_CHECK bool plugins_try(struct plugins *plugins, const struct resource *resource, struct error *err);

/* The same, for a run whose `stored` settings, with its name and instance, say that a plugin writes it. */
struct plugin *plugins_open_for_run(struct plugins *plugins, const struct resource *stored,
                                    struct error *err);
void plugins_free(struct plugins *plugins);

/* Makes an error of what a plugin said, with `failure` as the kind for FEEDD_FAIL. True for FEEDD_OK. */
bool plugin_succeeded(const struct plugin *plugin, enum feedd_result result, const struct feedd_error *error,
                      enum error_kind failure, struct error *err);
