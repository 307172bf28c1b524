/*
 * Rotates the hosts of a connection string, so that another one is tried first. When it connects without
 * blocking, libpq never gives up on a host that accepts the connection and then says nothing.
 */
#pragma once

#include "common/base/error.h"

/* The values of libpq's host, hostaddr and port: lists with commas, each empty if the string has none. */
struct hosts {
    char *names, *addresses, *ports;
    size_t count;
};

/* Gives the lists, starting at item `turn` (modulo their length). A malformed `url` is an ERROR_CONFIG. */
MUST_CHECK bool hosts_read(const char *url, size_t turn, struct hosts *hosts, struct error *err);
void hosts_free(struct hosts *hosts);
