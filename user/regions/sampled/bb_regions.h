/* Regions from another tool's basic block vectors. */
#pragma once

#include "base/error.h"
#include "regions/model/regions.h"

/*
 * @contents is a .bb file, plain or gzipped, called @name. The length of an interval is the sum
 * of its counts, in instructions, unless @selection->interval says what the file was made with.
 */
int hs_regions_from_bb(GBytes *contents, const char *name, const struct hs_selection *selection,
		       struct hs_regions **out, struct hs_err *err);
