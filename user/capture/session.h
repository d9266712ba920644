#pragma once

#include "capture/pmu/sampling.h"
#include "trace/merger.h"

/* Adds the events with which a capture begins: its session, and each stream. */
void hs_session_announce(const struct hs_target *target, const char *source,
			 const struct hs_sampling *sampling, struct hs_merger *merger);
