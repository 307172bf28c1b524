/* The tables of settings, and the kinds of setting that are themselves read by a table. */
#pragma once

#include "common/config/config.h"
#include "common/config/setting.h"

extern const struct setting config_settings[], resource_settings[], column_settings[], condition_settings[];
extern const struct setting_kind kind_columns, kind_conditions, kind_resources;

/* Fails with an ERROR_CONFIG if `decimal`, `date_format` or `timezone` is not valid. */
MUST_CHECK bool spelling_settings_check(const struct spelling_settings *settings, struct error *err);

/* The index of the first resource of that name, else NOT_FOUND with an ERROR_CONFIG. */
size_t resources_find(const struct resources *resources, const char *name, struct error *err);
