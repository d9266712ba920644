/* Chooses what to sample: the best evidence that this machine is seen to give this user. */
#pragma once

#include "capture/config.h"
#include "capture/pmu/sampled_event.h"

#define HS_MAX_SAMPLED_EVENTS 8

struct hs_sampling {
	struct hs_sampled_event events[HS_MAX_SAMPLED_EVENTS]; /* by stream index */
	u32 count;
	u32 stack_bytes; /* for those that have HS_STREAM_STACKS, which their attr does not show */
	enum hs_evidence evidence;
	/* Why each better kind of evidence could not be had; NULL if it was not tried. Interned. */
	const char *shortfalls[HS_EVIDENCE_TIMER];
	GPtrArray *pmus; /* those that the events point to */
};

/* What the choice depends on. Tests bring their own. */
struct hs_hardware {
	const char *pmu_directory;
	u64 max_frequency;
	int (*try_event)(const struct hs_sampled_event *event, struct hs_err *err);
};

/* Appends to @warnings where the user gets less than they asked for. */
int hs_sampling_choose(const struct hs_capture_config *config, struct hs_sampling *sampling,
		       GArray *warnings, struct hs_err *err);
int hs_sampling_choose_on(const struct hs_hardware *hardware,
			  const struct hs_capture_config *config, struct hs_sampling *sampling,
			  GArray *warnings, struct hs_err *err);
/* How fast one CPU can count what @stream samples. */
u64 hs_most_events_per_second(const struct hs_stream *stream);
/* A power of two with room for about half a second, in which symbols can be loaded without loss. */
size_t hs_sampling_ring_bytes(const struct hs_sampling *sampling);
/* Also after a failure, and for one that is zeroed. */
void hs_sampling_release(struct hs_sampling *sampling);
