/*
 * Reads the system's time zone files (TZif, RFC 8536). We read them ourselves because ICU's copy of the rules
 * is as old as its release, and the C library serves only one zone in a process.
 */
#pragma once

#include "common/value/zone.h"

/* A zone's transitions are listed up to the end of this year. */
enum { ZONEINFO_LAST_YEAR = 2500 };

/* Fills a zeroed `zone`. False if there is no valid file of that name; free the zone then too. */
MUST_CHECK bool zoneinfo_read(const char *name, struct zone *zone);
