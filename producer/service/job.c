#include "producer/service/job.h"

#include "common/config/setting.h"
#include "producer/service/files.h"

#include <time.h>
#include <unistd.h>

#define JOB_FORMAT "1"

#define STORED(name, kind)                                                  \
    {                                                                       \
#name, &(kind), offsetof(struct job, name), .flags = SETTING_STORED \
    }
static const struct setting job_settings[] = {
    STORED(format, kind_string),
    STORED(batch, kind_string),
    STORED(resource, kind_string),
    STORED(group, kind_string),
    STORED(instance, kind_string),
    STORED(upload, kind_string),
    STORED(url, kind_string),
    STORED(label, kind_string),
    STORED(partial, kind_bool),
    STORED(dry_run, kind_bool),
    { 0 },
};

struct job *job_new(void)
{
    uint64_t token = 0;
    arc4random_buf(&token, sizeof token);
    struct job *job = allocate(1, sizeof *job);
    job->format = string_copy(JOB_FORMAT);
    job->batch = string_format("%llu", (unsigned long long)token | 1);
    return job;
}

void job_free(struct job *job)
{
    settings_release(job_settings, job);
    free(job->path);
    free(job);
}

uint64_t job_batch(const struct job *job)
{
    return strtoull(job->batch, NULL, 10);
}

bool job_store(struct job *job, const char *folder, struct error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    job->path = string_format("%s/%012lld.%09ld" JOB_SUFFIX, folder, (long long)now.tv_sec, now.tv_nsec);
    CLEANUP(buffer_free) struct buffer content = { 0 };
    settings_print(job_settings, job, "\n", &content);
    return file_store(job->path, buffer_text(&content), err);
}

struct job *job_load(const char *path, struct error *err)
{
    CLEANUP(freep) char *content = file_load(path, err);
    CLEANUP(job_freep) struct job *job = allocate(1, sizeof *job);
    job->path = string_copy(path);
    bool is_read = content && settings_parse(job_settings, &(struct origin){ .content = content }, job, err);
    if (is_read && job->batch && strcmp(job->format ?: "", JOB_FORMAT) == 0)
        return TAKE(job);
    error_set(err, ERROR_CONFIG, "%s is damaged, or of a later feedd; upgrade, or delete it", path);
    return NULL;
}

void job_discard(const struct job *job, const char *folder)
{
    CLEANUP(freep) char *upload = job->upload ? string_format("%s/%s", folder, job->upload) : NULL;
    if (job->path)
        unlink(job->path);
    if (upload)
        unlink(upload);
}

bool job_assign(const struct job *job, const struct service *service, const struct config *config,
                struct assignment *assignment, struct error *err)
{
    struct strings names = { (char **)&job->resource, job->resource != NULL };
    struct strings instances = { (char **)&job->instance, job->instance != NULL };
    if (!config_select(config, &names, job->group, &assignment->selection, err) ||
        !selection_keep_instances(&assignment->selection, &instances, err))
        return false;
    assignment->file =
        job->upload ? string_format("%s/%s", service->folder, job->upload) : string_copy(job->url);
    if (job->group && !assignment->file)
        selection_keep_feeds(&assignment->selection);
    assignment->options = *service->options;
    assignment->options.file = assignment->file;
    assignment->options.label = job->label;
    assignment->options.batch = job_batch(job);
    assignment->options.confines_urls = job->url != NULL;
    assignment->options.wait = service->options->direct;
    assignment->options.partial = job->partial;
    assignment->options.dry_run = job->dry_run;
    return true;
}

void assignment_free(struct assignment *assignment)
{
    selection_free(&assignment->selection);
    free(assignment->file);
}
