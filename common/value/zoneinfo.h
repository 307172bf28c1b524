/*
 * The system's time zone files (RFC 8536). ICU's copy of these rules is as old as its release, and the C
 * library serves only one zone a process.
 */
#pragma once

#include "common/value/zone.h"

/* A zone's transitions are listed up to the end of this year. */
enum { ZONEINFO_LAST_YEAR = 2500 };

/* False if there is no sound file for that name. */
MUST_CHECK bool zoneinfo_read(const char *name, struct zone *zone);
