/*
 * Makes events of what the profile knows, as perf synthesizes records for what began before it
 * did, so that a stretch of events can be read by itself. They are marked as @restated.
 */
#pragma once

#include "profile/profile.h"

struct hs_event_sink {
	void (*add)(void *context, const struct hs_event *event);
	void *context;
};

/* The session, streams and notes of one workload, or of all. */
void hs_synthesize_workload(const struct hs_workload *workload, u64 time_ns,
			    const struct hs_event_sink *sink);
void hs_synthesize_sessions(const struct hs_profile *profile, u64 time_ns,
			    const struct hs_event_sink *sink);
/* Those that @cause, the profile's current event, is the first of its epoch to need. */
void hs_synthesize_task_and_mappings(const struct hs_profile *profile, const struct hs_event *cause,
				     struct hs_task *task, const struct hs_event_sink *sink);
/* The function of @site, which must be known, with its code and lines. */
struct hs_event hs_synthesize_function(const struct hs_event *cause, const struct hs_site *site);

static inline bool hs_wants_inlines(const struct hs_profile *profile)
{
	return profile->stacks.are_recorded || profile->stacks.has_wall_times;
}

/* What the profile keeps of these is synthesized when a sample needs it, and otherwise never. */
static inline bool hs_is_synthesized_on_demand(const struct hs_event *event)
{
	return event->type == HS_EVENT_CODE ||
	       (event->restated && (event->type == HS_EVENT_TASK || event->type == HS_EVENT_MAP ||
				    event->type == HS_EVENT_JIT));
}
