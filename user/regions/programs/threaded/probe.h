/*
 * Chooses where a threaded program counts its way to the end. That takes an atomic instruction, so
 * it must be rare, which the region's own marker seldom is. Code that runs now and then beside the
 * marker takes its place: an outer loop, or a loop that is unrolled for the purpose.
 */
#pragma once

#include "regions/programs/threaded/survey.h"

#define HS_SHARED_PROBE_INSTRUCTIONS 4

struct hs_probe_place {
	u64 address; /* 0 if there is none */
	u32 size, copies; /* of the code that the probe runs */
	bool marks_start; /* as well as the end */
};

/* The best place, and that of the end marker itself. @markers are the addresses of the stops. */
void hs_probe_choose(const struct hs_memory_image *image, const struct hs_survey *survey,
		     const u64 markers[ENGINE_END + 1], struct hs_probe_place *best,
		     struct hs_probe_place *direct);

struct hs_placed_probe {
	u64 address;
	struct hs_probe probe;
};

/* False if it cannot be placed. Either way, it must be removed again. */
bool hs_probe_place(struct hs_memory_image *image, const struct hs_probe_place *place,
		    struct hs_placed_probe *placed);
void hs_probe_remove(struct hs_memory_image *image, struct hs_placed_probe *placed);
