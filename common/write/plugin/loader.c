#include "common/write/plugin/loader.h"

#include "common/base/buffer.h"
#include "common/base/log.h"

#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

/* lib/feedd beside the program's bin, in the build folder and where it is installed alike. */
static char *folder_of(const struct config *config)
{
    CLEANUP(freep) char *program = realpath("/proc/self/exe", NULL);
    return config->plugin_folder
               ? string_copy(config->plugin_folder)
               : string_format("%s/lib/feedd", program ? dirname(dirname(program)) : "/usr");
}

static bool load(struct plugin *plugin, const struct config *config, struct error *err)
{
    const char *name = plugin->resource->writer;
    CLEANUP(freep) char *folder = folder_of(config);
    CLEANUP(freep) char *path = string_format("%s/%s.so", folder, name);
    if (access(path, F_OK) != 0)
        return fail(err, ERROR_CONFIG,
                    "there is no writer \"%s\": %s does not exist; correct the name, or set plugin_dir", name,
                    path);
    plugin->library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const struct feedd_writer *writer = plugin->library ? dlsym(plugin->library, "feedd_writer") : NULL;
    if (!writer)
        return fail(err, ERROR_CONFIG, "cannot load the writer \"%s\": %s", name, dlerror());
    if (writer->abi != FEEDD_WRITER_ABI)
        return fail(err, ERROR_CONFIG,
                    "%s has ABI version %u, and this feedd has %d; build it against this feedd's header",
                    path, writer->abi, FEEDD_WRITER_ABI);
    if (!writer->name || strcmp(writer->name, name) != 0)
        return fail(err, ERROR_CONFIG, "%s calls itself \"%s\"; name the file after the writer", path,
                    writer->name ? writer->name : "");
    plugin->writer = writer;
    return (writer->open && writer->write && writer->make_durable && writer->close) ||
           fail(err, ERROR_CONFIG, "%s lacks one of open, write, make_durable and close", path);
}

static bool check_known(const struct plugin *plugin, const char *name, struct error *err)
{
    CLEANUP(buffer_free) struct buffer known = { 0 };
    for (const struct feedd_option *option = plugin->writer->options; option && option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return true;
        buffer_list(&known, ", ", "%s", option->name);
    }
    return fail(err, ERROR_CONFIG, "the writer %s has no option \"%s\"; it has %s", plugin->writer->name,
                name, known.length ? buffer_string(&known) : "none");
}

static bool read_options(struct plugin *plugin, struct error *err)
{
    const struct resource *resource = plugin->resource;
    const struct strings *given = &resource->options;
    for (size_t i = 0; i < given->count; i += 2)
        if (!check_known(plugin, given->items[i], err))
            return false;
    for (const struct feedd_option *option = plugin->writer->options; option && option->name; option++) {
        const char *value = option->fallback;
        for (size_t i = 0; i < given->count; i += 2)
            value = strcmp(given->items[i], option->name) == 0 ? given->items[i + 1] : value;
        if (!value && option->flags & FEEDD_OPTION_REQUIRED)
            return fail(err, ERROR_CONFIG, "the writer %s needs options = { %s = \"...\"; }",
                        plugin->writer->name, option->name);
        bool is_relative = value && option->flags & FEEDD_OPTION_PATH && *value != '/';
        *APPEND(plugin->values.items, plugin->values.count) =
            is_relative ? string_format("%s/%s", resource->feed.folder, value) : string_copy(value);
    }
    plugin->setup =
        (struct feedd_setup){ resource->name, resource->instance, (const char *const *)plugin->values.items };
    return true;
}

static void plugin_free(struct plugin *plugin)
{
    if (plugin->is_open)
        plugin->writer->close(plugin->state);
    if (plugin->library)
        dlclose(plugin->library);
    strings_free(&plugin->values);
    free(plugin);
}
DEFINE_CLEANUP(struct plugin *, plugin_free)

bool plugin_succeeded(const struct plugin *plugin, enum feedd_result result, const struct feedd_error *error,
                      enum error_kind failure, struct error *err)
{
    char message[sizeof error->message];
    text_show_in((struct text){ error->message, strnlen(error->message, sizeof message) }, message,
                 sizeof message);
    return result == FEEDD_OK || fail(err, result == FEEDD_RETRY ? ERROR_TRANSIENT : failure, "writer %s: %s",
                                      plugin->writer->name, *message ? message : "it gave no reason");
}

struct plugin *plugins_open(struct plugins *plugins, const struct resource *resource, struct error *err)
{
    for (struct plugin *plugin = plugins->first; plugin; plugin = plugin->next)
        if (plugin->resource == resource)
            return plugin;
    CLEANUP(plugin_freep) struct plugin *plugin = allocate(1, sizeof *plugin);
    *plugin = (struct plugin){ resource, .next = plugins->first };
    struct feedd_error error = { 0 };
    plugin->is_open = load(plugin, plugins->config, err) && read_options(plugin, err) &&
                      plugin_succeeded(plugin, plugin->writer->open(&plugin->setup, &plugin->state, &error),
                                       &error, ERROR_CONFIG, err);
    return plugin->is_open ? plugins->first = TAKE(plugin) : NULL;
}

bool plugins_try(struct plugins *plugins, const struct resource *resource, struct error *err)
{
    if (!resource->writer || plugins_open(plugins, resource, err))
        return true;
    if (err->kind != ERROR_TRANSIENT)
        return false;
    log_warning("%s: %s; it will be tried again", resource->name, err->message);
    return true;
}

struct plugin *plugins_open_for_run(struct plugins *plugins, const struct resource *stored, struct error *err)
{
    const struct resources *all = &plugins->config->resources;
    for (const struct resource *resource = all->items; resource < all->items + all->count; resource++)
        if (strcmp(resource->name, stored->name) == 0 && resources_overlap(resource, stored) &&
            !resource->instance == !stored->instance && resource->writer &&
            strcmp(resource->writer, stored->writer) == 0)
            return plugins_open(plugins, resource, err);
    error_set(err, ERROR_FAILED,
              "this consumer's configuration has no resource %s with the writer %s; give it the producer's",
              stored->name, stored->writer);
    return NULL;
}

void plugins_free(struct plugins *plugins)
{
    while (plugins->first) {
        struct plugin *plugin = plugins->first;
        plugins->first = plugin->next;
        plugin_free(plugin);
    }
}
