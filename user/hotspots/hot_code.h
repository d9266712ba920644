/* Where some intervals (@parts, of struct hs_interval) spent their time or instructions. */
#pragma once

#include "profile/interval.h"
#include "profile/sites.h"

enum hs_grain {
	HS_BLOCKS,
	HS_FUNCTIONS,
};

struct hs_hot_place {
	const struct hs_site *site; /* where the block or function starts */
	double percent; /* of the block vector */
};

/* Of struct hs_hot_place, the heaviest first. */
GArray *hs_hot_code(const struct hs_sites *sites, const GPtrArray *parts, enum hs_grain grain);
/* The same for one interval. */
GArray *hs_hot_code_of(const struct hs_sites *sites, const struct hs_interval *interval,
		       enum hs_grain grain);

/* The hottest of those whose names fit @wanted best; see hs_name_fit(). NULL if none does. */
const struct hs_site *hs_find_hot_function(const struct hs_sites *sites, const GPtrArray *parts,
					   const char *wanted);

/* Both are untrusted text, for g_free(). An interval without a vector has no function: NULL. */
char *hs_hot_place_label(const struct hs_site *site, enum hs_grain grain);
char *hs_hottest_function_label(const struct hs_sites *sites, const struct hs_interval *interval);

u64 hs_parts_samples(const GPtrArray *parts);
/* The sum of @key's values in that tally of all parts. */
u64 hs_parts_tally(const GPtrArray *parts, enum hs_tally tally, u64 key);
