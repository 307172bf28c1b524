/* The tables of settings, and the kinds whose values are read by one of those tables. */
#pragma once

#include "common/config/config.h"
#include "common/config/setting.h"

extern const struct setting config_settings[], resource_settings[], column_settings[], condition_settings[];
extern const struct setting_kind kind_columns, kind_conditions, kind_resources;

MUST_CHECK bool spelling_settings_check(const struct spelling_settings *settings, struct error *err);
