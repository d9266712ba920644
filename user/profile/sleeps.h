/* Long gaps between a task's samples, in which it did no work that could be seen. */
#pragma once

#include "trace/event.h"

/* A shorter wait is part of the work around it. */
#define HS_LEAST_SLEEP_NS (100 * HS_NS_PER_MS)

struct hs_sleep {
	u64 start_ns, end_ns; /* of the samples on its two sides */
	u64 samples_before; /* of the task, since it began */
};

/* Zeroed is empty. */
struct hs_sleeps {
	GArray *list; /* of struct hs_sleep, in order; NULL until the first */
	u64 samples, last_sample_ns;
	u64 last_gap_ns;
};

void hs_sleeps_judge_gap(struct hs_sleeps *sleeps, u64 time_ns, const struct hs_sample *sample,
			 const struct hs_stream *stream);

static inline void hs_sleeps_add_sample(struct hs_sleeps *sleeps, u64 time_ns,
					const struct hs_sample *sample,
					const struct hs_stream *stream)
{
	u64 gap_ns = sleeps->samples ? time_ns - sleeps->last_sample_ns : 0;

	if (gap_ns >= HS_LEAST_SLEEP_NS)
		hs_sleeps_judge_gap(sleeps, time_ns, sample, stream);
	sleeps->last_gap_ns = gap_ns;
	sleeps->last_sample_ns = time_ns;
	sleeps->samples++;
}

void hs_sleeps_forget_before(struct hs_sleeps *sleeps, u64 time_ns);
void hs_sleeps_release(struct hs_sleeps *sleeps);
