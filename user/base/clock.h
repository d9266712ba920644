#pragma once

#include <sys/stat.h>
#include <time.h>

#include "base/types.h"

static inline u64 hs_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * HS_NS_PER_S + now.tv_nsec;
}

/* The clock of every event. */
static inline u64 hs_now_ns(void)
{
	return hs_clock_ns(CLOCK_MONOTONIC);
}

static inline u64 hs_file_time_ns(struct statx_timestamp time)
{
	return time.tv_sec * HS_NS_PER_S + time.tv_nsec;
}
