/*
 * Periods of different events cannot be added, so shares, vectors and phases go by one: the main
 * event. All other streams of a workload are marked as auxiliary.
 */
#pragma once

#include "base/error.h"
#include "profile/workload.h"

struct hs_profile;

/* Marks the workload's streams, and says whether they count what the profile's main event does. */
void hs_main_event_choose(struct hs_profile *profile, struct hs_workload *workload);

/* Whether their periods may be added up or compared. */
bool hs_streams_count_the_same(const struct hs_stream *a, const struct hs_stream *b);

/* "cycles", or "cpu_core/cycles/ + cpu_atom/cycles/". Untrusted, for g_free(); NULL if unknown. */
char *hs_main_event_name(const struct hs_profile *profile);
/* Fails if the user named an event of which the recording has no samples. */
int hs_main_event_check(const struct hs_profile *profile, struct hs_err *err);

/* An event that has samples, none of which are in the shares. */
struct hs_other_event {
	const char *name;
	u64 samples;
};

/* Of struct hs_other_event, each name once. The caller unrefs it. */
GArray *hs_other_events(const struct hs_profile *profile);
