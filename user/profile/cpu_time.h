/* How long a task was on a CPU, from the best that the events tell. Zeroed is unknown. */
#pragma once

#include "trace/event.h"

struct hs_cpu_time {
	u64 read_ns, read_over_ns; /* by the scheduler's account, and the time that this covers */
	u64 sampled_ns; /* periods of a timer since the last such reading */
	u64 counted_ns; /* for which Top-down counters were enabled */
};

static inline void hs_cpu_time_add_reading(struct hs_cpu_time *time,
					   const struct hs_run_time *reading)
{
	time->read_ns += reading->cpu_ns;
	time->read_over_ns += reading->elapsed_ns;
	time->sampled_ns = 0;
}

/* 0 if unknown. */
static inline u64 hs_cpu_time_ns(const struct hs_cpu_time *time)
{
	return time->read_ns + time->sampled_ns ?: time->counted_ns;
}
