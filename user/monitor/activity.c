#include "monitor/activity.h"

G_STATIC_ASSERT(HS_MONITOR_HISTORY_NS / HS_ACTIVITY_TICK_NS < HS_ACTIVITY_TICKS);

static size_t word_of(u64 tick)
{
	return tick % HS_ACTIVITY_TICKS / 64;
}

static u64 bit_of(u64 tick)
{
	return UINT64_C(1) << tick % 64;
}

static u64 oldest_tick(const struct hs_activity *activity)
{
	return activity->newest_tick - MIN(activity->newest_tick, HS_ACTIVITY_TICKS - 1);
}

void hs_activity_mark(struct hs_activity *activity, u64 time_ns)
{
	u64 tick = time_ns / HS_ACTIVITY_TICK_NS;

	if (tick >= activity->newest_tick + HS_ACTIVITY_TICKS)
		*activity = (struct hs_activity){ .newest_tick = tick };
	while (activity->newest_tick < tick) {
		activity->newest_tick++;
		activity->bits[word_of(activity->newest_tick)] &= ~bit_of(activity->newest_tick);
	}
	if (tick >= oldest_tick(activity))
		activity->bits[word_of(tick)] |= bit_of(tick);
}

bool hs_activity_within(const struct hs_activity *activity, u64 from_ns, u64 to_ns)
{
	if (to_ns <= from_ns)
		return false;
	u64 last = MIN((to_ns - 1) / HS_ACTIVITY_TICK_NS, activity->newest_tick);

	for (u64 tick = MAX(from_ns / HS_ACTIVITY_TICK_NS, oldest_tick(activity)); tick <= last;
	     tick++)
		if (activity->bits[word_of(tick)] & bit_of(tick))
			return true;
	return false;
}
