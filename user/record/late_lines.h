/*
 * Large line tables take so long to read that the rings would overflow, so they are read when
 * sampling is over, and only for images that turned out to matter.
 */
#pragma once

#include "record/restate.h"

/* States the lines of sampled functions that were stated without them. */
void hs_state_late_lines(const struct hs_profile *profile, const struct hs_event_sink *sink);
