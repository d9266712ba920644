/*
 * Groups the parts of a task that has ended into phases, looking at all of them together.
 *
 * Decisions that are made online rest on 64 samples and on the order in which phases came, so
 * they differ between runs. These rest on all the samples of a phase.
 */
#pragma once

#include "phases/signature.h"

/*
 * Each sets @groups[i] to the phase of @signatures[i], a number below @count. The first takes
 * consecutive intervals, none of them empty, and returns how many phases they make. The second
 * takes whole phases, and only joins those that are alike.
 */
u32 hs_hindsight_group_intervals(const struct hs_signature *const *signatures, u32 count,
				 u32 *groups);
void hs_hindsight_group_phases(const struct hs_signature *const *signatures, u32 count,
			       u32 *groups);
