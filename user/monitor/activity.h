/* When a task was sampled: a bit for each recent tenth of a second. Zeroed is empty. */
#pragma once

#include "base/types.h"

/* How far back a monitor remembers phases, activity and events. */
#define HS_MONITOR_HISTORY_NS (600 * HS_NS_PER_S)
#define HS_ACTIVITY_TICK_NS (100 * HS_NS_PER_MS)
#define HS_ACTIVITY_TICKS 6144

struct hs_activity {
	u64 newest_tick;
	u64 bits[HS_ACTIVITY_TICKS / 64];
};

void hs_activity_mark(struct hs_activity *activity, u64 time_ns);
/* Whether a tick that overlaps [@from_ns, @to_ns) is marked. */
bool hs_activity_within(const struct hs_activity *activity, u64 from_ns, u64 to_ns);
