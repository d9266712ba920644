/* One perf event, opened on every CPU or thread of a scope, with or without per-CPU rings. */
#pragma once

#include <linux/perf_event.h>

#include "capture/scope.h"
#include "capture/sink.h"

struct hs_perf_set;

struct hs_perf_set_spec {
	struct perf_event_attr attr;
	const char *name;
	bool ignores_cgroup;
	bool suits_some_cpus; /* those that refuse it as unknown are left out */
	const struct perf_event_attr *leader; /* of a group for each event; or NULL */
	const u64 *shorter_periods; /* as in struct hs_sampled_event; or NULL */

	/* With rings: */
	size_t ring_bytes;
	size_t wake_bytes; /* 0 is a quarter of the ring */
	enum hs_loss_kind loss_kind;
	void (*deliver)(void *context, struct hs_event *event); /* adds it to the merger */

	/* Without: called for each new descriptor. */
	int (*attach)(void *context, int fd, struct hs_err *err);
	void *context;
};

/* With neither rings nor an attach function yet. */
struct hs_perf_set_spec hs_perf_set_spec_for(const struct hs_sampled_event *event);

/* @scope and @sink must outlive the set. It starts disabled. */
int hs_perf_set_open(const struct hs_perf_set_spec *spec, const struct hs_scope *scope,
		     const struct hs_sink *sink, struct hs_perf_set **out, struct hs_err *err);
void hs_perf_set_close(struct hs_perf_set *set);
HS_DEFINE_AUTO(hs_perf_set, hs_perf_set_close)

void hs_perf_set_run(struct hs_perf_set *set, bool running);
/* While it runs: level 0 is the event's own period, and 1 the first of the shorter ones. */
void hs_perf_set_choose_period(struct hs_perf_set *set, u32 level);
/* Once the set has been stopped, this also reports losses that no record has told of yet. */
void hs_perf_set_drain(struct hs_perf_set *set);
/* An event on a whole CPU stays dead once that CPU has been offline. */
int hs_perf_set_reopen_cpu(struct hs_perf_set *set, int cpu, struct hs_err *err);
