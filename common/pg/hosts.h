/*
 * The hosts of a connection string, starting with another one each turn. libpq itself never leaves a host
 * that accepts a connection and then says nothing.
 */
#pragma once

#include "common/base/error.h"

/* Lists with commas; empty if the string has none. */
struct hosts {
    char *names, *addresses, *ports;
    size_t count;
};

MUST_CHECK bool hosts_read(const char *url, size_t turn, struct hosts *hosts, struct error *err);
void hosts_free(struct hosts *hosts);
