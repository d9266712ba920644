/* Regions of one process in a recording, from its samples alone. */
#pragma once

#include "regions/model/regions.h"
#include "regions/sampled/interval_cutter.h"

/* What a recording lacks. */
struct hs_recording_gaps {
	u64 lost, throttlings, damaged_chunks;
	bool truncated;
	bool is_filtered; /* in a way that can take part of a process */
};

/* The length of an interval in @process's unit: the one asked for, or one that suits the run. */
int hs_sampled_interval_length(const struct hs_surveyed_process *process,
			       const struct hs_selection *selection, u64 *length,
			       struct hs_err *err);

/* NULL if the samples of @process lie at counted instructions; else why not, as a clause. */
const char *hs_why_not_counted(const struct hs_surveyed_process *process,
			       const struct hs_recording_gaps *gaps, u64 interval_length);

/* Takes the text of @cutter, which has seen the whole recording. Leaves out the warm-ups. */
struct hs_regions *hs_sampled_regions(struct hs_interval_cutter *cutter,
				      const struct hs_recording_gaps *gaps,
				      const struct hs_selection *selection);
