/* regions.json (docs/reference/result-directory.md): all of struct hs_regions but @vectors. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "regions/model/regions.h"

#define HS_REGIONS_FORMAT "hwsamp-regions"
#define HS_REGIONS_VERSION 1

/* Indexed by their enums, and NULL-terminated. */
extern const char *const hs_boundary_kind_names[];
extern const char *const hs_length_unit_names[];

json_t *hs_regions_to_json(const struct hs_regions *regions);

/* Checks all that exports rely on. @name is for messages. */
int hs_regions_parse(const char *text, size_t size, const char *name, struct hs_regions **out,
		     struct hs_err *err);
