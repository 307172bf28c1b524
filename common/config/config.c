/* Finds and loads the configuration's files, and sorts its resources by `after`. */
#include "common/config/config.h"

#include "common/base/log.h"
#include "common/config/instances.h"
#include "common/config/settings.h"
#include "config_path.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

struct files {
    struct expanded *items;
    size_t count;
};

static void files_free(struct files *files)
{
    for (size_t i = 0; i < files->count; i++)
        expanded_free(&files->items[i]);
    free(files->items);
}

static bool load_file(struct files *files, const char *path, struct error *err)
{
    return expanded_load(APPEND(files->items, files->count), path, err);
}

static bool parse_files(struct config *config, const struct files *files, struct instance_lists *lists,
                        struct error *err)
{
    for (struct expanded *file = files->items; file < files->items + files->count; file++) {
        CLEANUP(freep) char *path_copy = string_copy(file->paths.items[0]);
        struct origin origin = {
            .file = file,
            .folder = dirname(path_copy),
            .content = buffer_string(&file->text),
            .unusable = &config->unusable,
            .lists = lists,
        };
        if (!settings_parse(config_settings, &origin, config, err))
            return false;
    }
    return true;
}

static int is_conf_file(const struct dirent *entry)
{
    return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

static bool load_conf_d(struct files *files, const char *main_path, struct error *err)
{
    CLEANUP(freep) char *path_copy = string_copy(main_path);
    CLEANUP(freep) char *folder = string_format("%s/conf.d", dirname(path_copy));
    CLEANUP(freep) struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_conf_file, alphasort);
    if (count < 0 && errno != ENOENT)
        return fail(err, ERROR_CONFIG, "cannot read %s: %s", folder, strerror(errno));
    bool loaded = true;
    for (int i = 0; i < count; i++) {
        CLEANUP(freep) char *path = string_format("%s/%s", folder, entries[i]->d_name);
        loaded = loaded && load_file(files, path, err);
        free(entries[i]);
    }
    return loaded;
}

/*
 * The files are parsed twice. The first pass only collects the lists of instances, so that a resource can use
 * the list of one that is defined later or in another file. The second reads the resources.
 */
static bool read_files(struct config *config, const char *path, struct error *err)
{
    CLEANUP(files_free) struct files files = { 0 };
    CLEANUP(instance_lists_free) struct instance_lists lists = { 0 };
    if (!load_file(&files, path, err) || !load_conf_d(&files, path, err) ||
        !parse_files(config, &files, &lists, err))
        return false;
    lists.is_complete = true;
    return parse_files(config, &files, &lists, err);
}

/* Moves `count` resources from `from` to the earlier `to`, shifting those in between. */
static void move_back(struct resource *to, struct resource *from, size_t count)
{
    CLEANUP(freep) struct resource *moved = allocate(count, sizeof *moved);
    memcpy(moved, from, count * sizeof *moved);
    memmove(to + count, to, (size_t)(from - to) * sizeof *moved);
    memcpy(to, moved, count * sizeof *moved);
}

/*
 * One step of a stable topological sort. The resources before `place` are in order. This moves the first one
 * that has all its `after` among those to `place`, with all its instances.
 */
static bool place_next(struct resources *resources, size_t place, struct error *err)
{
    CLEANUP(buffer_free) struct buffer waiting = { 0 };
    for (size_t i = place; i < resources->count; i += resources_count_instances(resources, i)) {
        struct resource candidate = resources->items[i];
        bool ready = true;
        for (size_t j = 0; j < candidate.after.count; j++) {
            size_t parent = resources_find(resources, candidate.after.items[j], err);
            if (parent == NOT_FOUND)
                return fail_at(err, "\"after\" of resource %s", candidate.name);
            ready = ready && parent < place;
        }
        if (ready) {
            move_back(&resources->items[place], &resources->items[i],
                      resources_count_instances(resources, i));
            return true;
        }
        buffer_list(&waiting, ", ", "%s", candidate.name);
    }
    return fail(err, ERROR_CONFIG, "the \"after\" settings form a cycle among %s; remove one",
                buffer_string(&waiting));
}

struct config *config_load(const char *path, bool optional, struct error *err)
{
    CLEANUP(config_freep) struct config *config = allocate(1, sizeof *config);
    settings_apply_defaults(config_settings, config);
    settings_apply_environment(config_settings, config);
    path = path ?: getenv_nonempty("FEEDD_CONFIG");
    if (!path && (!optional || access(FEEDD_CONFIG_PATH, R_OK) == 0))
        path = FEEDD_CONFIG_PATH;
    if (path && !read_files(config, path, err))
        return NULL;
    if (!config->database && !optional) {
        error_set(err, ERROR_CONFIG,
                  "%s: no database; add database = \"postgresql://...\"; or set FEEDD_DATABASE_URL", path);
        return NULL;
    }
    for (size_t place = 0; place < config->resources.count;
         place += resources_count_instances(&config->resources, place))
        if (!place_next(&config->resources, place, err))
            return NULL;
    config->path = string_copy(path);
    config->broker.urls = config->broker_urls.items;
    config->broker.url_count = config->broker_urls.count;
    return TAKE(config);
}

void config_log_reload(bool is_loaded, const struct error *err)
{
    if (is_loaded)
        log_info("the configuration is reloaded");
    else
        log_error("keeping the old configuration: %s", err->message);
}

void config_adopt(const struct config *config)
{
    log_set_format(getenv_nonempty("FEEDD_LOG_FORMAT") ?: config->log_format);
}

void config_free(struct config *config)
{
    settings_release(config_settings, config);
    free(config->unusable);
    free(config->path);
    free(config);
}

bool config_require_broker(const struct config *config, struct error *err)
{
    if (config->unusable)
        return fail(err, ERROR_CONFIG, "%s", config->unusable);
    if (!config->broker.url_count)
        return fail(err, ERROR_CONFIG,
                    "no broker; add broker = \"amqp://...\"; or set FEEDD_BROKER_URL (--direct needs none)");
    return broker_settings_check(&config->broker, err);
}
