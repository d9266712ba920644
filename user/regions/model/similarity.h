/* How alike each stretch of a run is to each other, from its basic block vectors. */
#pragma once

#include "regions/model/regions.h"

#define HS_SIMILARITY_MOST_CELLS 160

struct hs_similarity {
	u32 cells; /* stretches of equal length, in the run's unit */
	float *overlap; /* @cells squared: the share of work that two have in the same blocks */
};

/* NULL if @regions has no vectors, or fewer than two intervals. */
struct hs_similarity *hs_similarity_of(const struct hs_regions *regions);
void hs_similarity_free(struct hs_similarity *similarity);
HS_DEFINE_AUTO(hs_similarity, hs_similarity_free)
