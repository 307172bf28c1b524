/* POST .../runs: judges the request before its body, writes that to disk, and starts the submission. */
#pragma once

#include "producer/service/http.h"

/* Each leaves `exchange->upload` set, or answers. */
handler begin_resource_upload, begin_group_upload;

/* False if the connection is to be dropped. */
bool upload_add(struct exchange *exchange, struct text bytes);
handler finish_upload;
void upload_free(struct upload *upload);
