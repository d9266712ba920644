#pragma once

#include "aggregator/aggregator.h"

/* Tells @profile how the machine and kernel of its perf.data relate to the running ones. */
struct hs_observer hs_running_kernel_observer(struct hs_profile *profile);
