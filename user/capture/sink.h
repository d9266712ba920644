/* Where the readers of rings leave their events, and ask to be woken. */
#pragma once

#include "capture/pmu/sampling.h"
#include "capture/stack_pieces.h"
#include "trace/merger.h"

struct hs_sink {
	struct hs_merger *merger;
	int epoll_fd;
	bool sees_all_pids; /* we are in the initial pid namespace */
	struct hs_stack_pieces *stack_pieces; /* NULL unless samples have call stacks */
};

/* Ends the wait for events whenever @fd signals anew. */
void hs_sink_watch(const struct hs_sink *sink, int fd);

/* Adds a loss event for what a running @total has grown past *@reported, and updates that. */
void hs_sink_report_loss(const struct hs_sink *sink, enum hs_loss_kind kind, u32 cpu, u64 total,
			 u64 *reported);

/* Counters that were found crowded off the PMU have paused sampling, as throttling does. */
void hs_sink_report_evictions(const struct hs_sink *sink, u32 count);

/* Adds a sample of @sampled, so that it reads the same from whichever source it came. */
void hs_sink_add_sample(const struct hs_sink *sink, const struct hs_sampled_event *sampled,
			struct hs_event *event);

/* Adds a record of the module or the BPF sampler. */
void hs_sink_add_record(const struct hs_sink *sink, const struct hwsamp_header *record, u32 cpu,
			const struct hs_sampling *sampling);
