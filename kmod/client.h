/* SPDX-License-Identifier: GPL-2.0 */
/* One open /dev/hwsamp, and the counters it owns. */
#ifndef HWSAMP_CLIENT_H
#define HWSAMP_CLIENT_H

#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "ring.h"

struct hwsamp_client {
	/* Set once, before any counter exists, so handlers read them without the lock. */
	struct hwsamp_ring __percpu *rings;
	u32 ring_bytes;
	struct pid_namespace *pid_namespace;
	struct cgroup *cgroup; /* or NULL */
	wait_queue_head_t readers;

	struct hwsamp_watchers *watchers; /* set once, if it measures reuse */

	struct mutex lock; /* guards what follows */
	struct list_head sources;
	u32 source_count;
	bool running; /* handlers read it without the lock */

	struct hlist_node hotplug_node;
	struct work_struct reopen_work;
	cpumask_var_t cpus_to_reopen;
};

/* A requested counter, and the kernel's event that serves it. */
struct hwsamp_source {
	struct list_head node;
	struct hwsamp_client *client;
	struct hwsamp_counter request;
	struct perf_event *event; /* NULL while its CPU has not been online */
};

/* Only a perf ring is told of throttling, but it is decided before handlers run. */
static inline bool hwsamp_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == ~0ULL; /* MAX_INTERRUPTS of kernel/events/core.c */
}

/* counter.c */
int hwsamp_hotplug_init(void);
void hwsamp_hotplug_exit(void);
int hwsamp_counters_init(struct hwsamp_client *client);
/* When it returns, none of the client's handlers is running or will run. */
void hwsamp_counters_destroy(struct hwsamp_client *client);
int hwsamp_counter_add(struct hwsamp_client *client, const struct hwsamp_counter *request);
int hwsamp_counters_revive(struct hwsamp_client *client);
void hwsamp_counters_run(struct hwsamp_client *client, bool running);

/* stack.c: NMI-safe. For the sample that has @header, and is sent next. */
void hwsamp_send_stack(struct hwsamp_ring *ring, const struct hwsamp_header *header,
		       struct pt_regs *regs, u64 most_bytes);

/* sampler.c: both are NMI-safe. */
void hwsamp_fill_header(const struct hwsamp_client *client, struct hwsamp_header *header, u16 type,
			u16 size);
void hwsamp_on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs);

#endif
