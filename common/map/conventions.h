/*
 * Settles each column's decimal mark, date order and currency by what the whole feed shows. `point_is_usual`
 * says that the feed's format itself speaks for a decimal point.
 */
#pragma once

#include "common/map/converter.h"

/* Assumes the conventions that the values so far have shown, which spares most rows a second conversion. */
void conventions_assume(struct converter *converter, bool point_is_usual);

/* Adopts what all the values have shown. False if that changes how a value was read, so all must be read
 * again. */
bool conventions_settle(struct converter *converter, bool point_is_usual);

/* Takes over, where the settings leave them open, the conventions that an earlier run settled on. */
void conventions_adopt(struct converter *converter, const struct resource *earlier);

/* Lets the input's ambiguous values be read by this decimal mark where it suits them, unless it has a mark
 * already. */
void conventions_borrow(struct input_converter *input, const char *decimal);
