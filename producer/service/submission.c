#include "producer/service/submission.h"

#include "common/config/setting.h"
#include "producer/service/files.h"

#include <time.h>
#include <unistd.h>

#define SUBMISSION_FORMAT "1"

#define STORED(name, kind)                                                         \
    {                                                                              \
#name, &(kind), offsetof(struct submission, name), .flags = SETTING_STORED \
    }
static const struct setting submission_settings[] = {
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

struct submission *submission_new(void)
{
    uint64_t token = 0;
    arc4random_buf(&token, sizeof token);
    struct submission *submission = allocate(1, sizeof *submission);
    submission->format = string_copy(SUBMISSION_FORMAT);
    submission->batch = string_format("%llu", (unsigned long long)token | 1);
    return submission;
}

void submission_free(struct submission *submission)
{
    settings_release(submission_settings, submission);
    free(submission->path);
    free(submission);
}

uint64_t submission_batch(const struct submission *submission)
{
    return strtoull(submission->batch, NULL, 10);
}

bool submission_store(struct submission *submission, const char *folder, struct error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    submission->path =
        string_format("%s/%012lld.%09ld" SUBMISSION_SUFFIX, folder, (long long)now.tv_sec, now.tv_nsec);
    CLEANUP(buffer_free) struct buffer content = { 0 };
    settings_print(submission_settings, submission, "\n", &content);
    return file_store(submission->path, buffer_text(&content), err);
}

struct submission *submission_load(const char *path, struct error *err)
{
    CLEANUP(freep) char *content = file_load(path, err);
    CLEANUP(submission_freep) struct submission *submission = allocate(1, sizeof *submission);
    submission->path = string_copy(path);
    bool is_read = content && settings_parse(submission_settings, &(struct origin){ .content = content },
                                             submission, err);
    if (is_read && submission->batch && strcmp(submission->format ?: "", SUBMISSION_FORMAT) == 0)
        return TAKE(submission);
    error_set(err, ERROR_CONFIG, "%s is damaged, or of a later feedd; upgrade, or delete it", path);
    return NULL;
}

void submission_discard(const struct submission *submission, const char *folder)
{
    CLEANUP(freep)
    char *upload = submission->upload ? string_format("%s/%s", folder, submission->upload) : NULL;
    if (submission->path)
        unlink(submission->path);
    if (upload)
        unlink(upload);
}

bool submission_assign(const struct submission *submission, const struct service *service,
                       const struct config *config, struct assignment *assignment, struct error *err)
{
    struct strings names = { (char **)&submission->resource, submission->resource != NULL };
    struct strings instances = { (char **)&submission->instance, submission->instance != NULL };
    if (!config_select(config, &names, submission->group, &assignment->selection, err) ||
        !selection_keep_instances(&assignment->selection, &instances, err))
        return false;
    assignment->file = submission->upload ? string_format("%s/%s", service->folder, submission->upload)
                                          : string_copy(submission->url);
    if (submission->group && !assignment->file)
        selection_keep_feeds(&assignment->selection);
    assignment->options = *service->options;
    assignment->options.file = assignment->file;
    assignment->options.label = submission->label;
    assignment->options.batch = submission_batch(submission);
    assignment->options.confines_urls = submission->url != NULL;
    assignment->options.wait = service->options->direct;
    assignment->options.partial = submission->partial;
    assignment->options.dry_run = submission->dry_run;
    return true;
}

void assignment_free(struct assignment *assignment)
{
    selection_free(&assignment->selection);
    free(assignment->file);
}
