/* How a thread spent the time that `record --off-cpu` saw of it. Zeroed is unknown. */
#pragma once

#include "base/types.h"

struct hs_wall_time {
	u64 running_ns;
	u64 waiting_ns; /* for a CPU */
	u64 blocked_ns;
};

static inline u64 hs_wall_time_ns(const struct hs_wall_time *time)
{
	return time->running_ns + time->waiting_ns + time->blocked_ns;
}

static inline void hs_wall_time_add(struct hs_wall_time *sum, const struct hs_wall_time *part)
{
	sum->running_ns += part->running_ns;
	sum->waiting_ns += part->waiting_ns;
	sum->blocked_ns += part->blocked_ns;
}
