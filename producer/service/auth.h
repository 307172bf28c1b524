/* The token, and the cookie that the page trades it for. */
#pragma once

#include "producer/service/http.h"

/* From the environment or a file, which is made if none is named. The caller frees it. */
char *auth_load_token(const struct config *config, const char *folder, struct error *err);

/* NULL if the request may go on; otherwise why not. */
const char *auth_refusal(const struct exchange *exchange, bool changes);

handler begin_session, end_session;
