#include "common/base/files.h"

#include <errno.h>
#include <string.h>

char *file_load(const char *path, struct error *err)
{
    static const char mark[] = "\uFEFF";
    CLEANUP(fclosep) FILE *file = fopen(path, "re");
    CLEANUP(freep) char *content = NULL;
    /* Text has no NUL, so reading up to the first NUL must reach the end of the file. */
    bool is_empty = !file || getdelim(&content, &(size_t){ 0 }, '\0', file) < 0;
    if (!file || ferror(file))
        error_set(err, ERROR_FAILED, "cannot read %s: %s", path, strerror(errno));
    else if (!feof(file))
        error_set(err, ERROR_FAILED, "%s is not text; save it as UTF-8", path);
    else
        return string_copy(is_empty ? ""
                                    : content + (strncmp(content, mark, strlen(mark)) ? 0 : strlen(mark)));
    return NULL;
}
