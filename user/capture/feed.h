/*
 * Something that brings events from the kernel: one of the three sources of samples, or the
 * records about tasks and mappings that go with them. Each embeds this as its first member.
 */
#pragma once

#include "capture/pmu/sampling.h"
#include "capture/scope.h"
#include "capture/sink.h"

/* All of it outlives the feed. */
struct hs_feed_setup {
	const struct hs_sampling *sampling;
	const struct hs_scope *scope;
	const struct hs_sink *sink;
	size_t ring_bytes;
};

struct hs_feed {
	const struct hs_feed_ops *ops;
};

struct hs_feed_ops {
	const char *name; /* for a source, the value of --source */
	/* Sets *@out even when it fails half way; the caller closes it. */
	int (*open)(const struct hs_feed_setup *setup, struct hs_feed **out, struct hs_err *err);
	void (*run)(struct hs_feed *feed, bool running);
	void (*drain)(struct hs_feed *feed); /* never blocks */
	int (*cpu_came_online)(struct hs_feed *feed, int cpu, struct hs_err *err); /* optional */
	void (*close)(struct hs_feed *feed);
	/* Optional. As hs_perf_set_choose_period(), for the first event. */
	void (*choose_period)(struct hs_feed *feed, u32 level);
};

extern const struct hs_feed_ops hs_kmod_source, hs_bpf_source, hs_perf_source;
int hs_kmod_source_fd(const struct hs_feed *feed);
/* Fork, exec, exit and mappings, from a perf ring. */
extern const struct hs_feed_ops hs_sideband_feed;
/* Start times, cgroups and inner pids: from BPF, or else from /proc, which can come too late. */
extern const struct hs_feed_ops hs_identity_feed;
void hs_sideband_read_identities_from_proc(struct hs_feed *sideband);
/* Context switches, and the stacks in which tasks block. */
extern const struct hs_feed_ops hs_off_cpu_feed;
