#pragma once

#include "simulators/consumer.h"

/* run.simpoints and run.weights, which gem5 reads too. */
void hs_export_simpoints(struct hs_export *export);

/* Whether region N starts at exactly N times one length, which is all that those files can say. */
bool hs_intervals_are_equal(const struct hs_regions *regions);
