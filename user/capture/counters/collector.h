/*
 * Counts groups for the target's tasks, in one of two ways. Each embeds this as its first member.
 * The caller lets one thread at a time into these functions.
 */
#pragma once

#include "capture/counters/group.h"
#include "capture/feed.h"

struct hs_collector {
	const struct hs_collector_ops *ops;
	const struct hs_counter_set *set;
	const struct hs_feed_setup *setup;
};

struct hs_collector_ops {
	size_t size; /* of the whole struct, which starts zeroed apart from this part */
	/* @close follows even if this fails. */
	int (*open)(struct hs_collector *collector, struct hs_err *err);
	/*
	 * Switches each lane to its entry of @groups, or with NULL stops counting. Returns how long
	 * the turn should last. Only @drain may touch the sink.
	 */
	u64 (*turn)(struct hs_collector *collector, const guint *groups);
	void (*drain)(struct hs_collector *collector);
	void (*cpu_came_online)(struct hs_collector *collector, int cpu); /* optional */
	void (*task_is_busy)(struct hs_collector *collector, u32 pid, u32 tid); /* optional */
	void (*close)(struct hs_collector *collector);
};

/* Groups on every CPU, which BPF divides among the tasks. */
extern const struct hs_collector_ops hs_cpu_collector;
/* Groups on each task. Needs no privilege, but finds a new task only after a turn or two. */
extern const struct hs_collector_ops hs_task_collector;

/* Each switch interrupts a CPU, so turns lengthen when there are many @places to switch. */
static inline u64 hs_turn_ns(u32 places)
{
	return CLAMP(places * HS_NS_PER_MS / 2, 10 * HS_NS_PER_MS, 100 * HS_NS_PER_MS);
}
