/*
 * Chooses where a threaded program counts its way to the end. The count must be cheap, which at the
 * region's own marker it seldom is, and yet fine enough for any interleaving. Code that runs beside
 * the marker may take its place: an outer loop, or a loop that is unrolled for the purpose.
 */
#pragma once

#include "regions/programs/threaded/survey.h"

struct hs_probe_place {
	u64 address; /* 0 if there is none */
	u32 size, copies; /* of the code that the probe runs */
	u32 batch; /* as in struct hs_probe */
	bool marks_start; /* as well as the end */
};

/* The best place, and that of the end marker itself. @markers are the addresses of the stops. */
void hs_probe_choose(const struct hs_memory_image *image, const struct hs_survey *survey,
		     const u64 markers[ENGINE_END + 1], struct hs_probe_place *best,
		     struct hs_probe_place *direct);

struct hs_placed_probe {
	u64 address; /* that runs once for each batch */
	bool marks_start;
	struct hs_probe probe;
};

/* False if it cannot be placed. Either way, it must be removed again. */
bool hs_probe_place(struct hs_memory_image *image, const struct hs_probe_place *place,
		    struct hs_placed_probe *placed);
void hs_probe_remove(struct hs_memory_image *image, struct hs_placed_probe *placed);
