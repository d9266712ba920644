/* Which code of one build is which of another, though paths, addresses and suffixes differ. */
#pragma once

#include "hotspots/groups.h"
#include "hotspots/significance.h"

struct hs_counterparts;

/* Each side is an array of struct hs_group, by function. It borrows their images. */
struct hs_counterparts *hs_counterparts_new(GArray *const sides[HS_SIDES]);
void hs_counterparts_free(struct hs_counterparts *counterparts);
HS_DEFINE_AUTO(hs_counterparts, hs_counterparts_free)

/* The same text for objects that stand for each other. */
const char *hs_counterpart_key(const struct hs_counterparts *counterparts,
			       const struct hs_image *image);
/* Whether all of those are one build, so that an offset means the same code in each. */
bool hs_counterparts_are_one_build(const struct hs_counterparts *counterparts,
				   const struct hs_image *image);

/* Without the suffixes that a compiler numbers its clones with. For g_free(); NULL if it has none.
 */
char *hs_stable_function_name(const struct hs_site *site);
