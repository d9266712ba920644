/*
 * Large line tables take so long to read that the rings would overflow, so they are read when
 * sampling is over, and only for images that turned out to matter.
 */
#pragma once

#include "record/synthesize.h"

/* Writes the line tables of the sampled functions that were written without one. */
void hs_write_late_lines(const struct hs_profile *profile, const struct hs_event_sink *sink);
