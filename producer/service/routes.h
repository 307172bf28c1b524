/* libmicrohttpd's callbacks: one routes a request to its handler, and the other runs when it ends. */
#pragma once

#include "producer/service/http.h"

enum MHD_Result route_request(void *service, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body, size_t *body_length,
                              void **context);
void route_completed(void *service, struct MHD_Connection *connection, void **context,
                     enum MHD_RequestTerminationCode why);
