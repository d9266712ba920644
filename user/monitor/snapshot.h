/*
 * What `top` shows at one moment. Later events do not change it, so a view can be paused while
 * sampling goes on. It leads to no aggregator, profile or task. All that it borrows is the tables
 * of sites and stacks, which only grow and name the keys of its tallies; so it must not outlive its
 * monitor.
 */
#pragma once

#include "monitor/task_view.h"
#include "profile/stacks.h"

struct hs_snapshot_task {
	struct hs_task_view *view;
	u64 interval_samples;
	bool is_in_shares; /* else its samples are of another event */
	double percent; /* of the main event, in the interval; NaN if its workload lacks that */
	double cpu_percent; /* of one CPU, in the interval; NaN if the samples do not tell time */
};

struct hs_snapshot {
	const struct hs_sites *sites;
	const struct hs_stacks *stacks;
	GHashTable *top_down_setups; /* see hs_top_down_setups() */
	const char *weight_name; /* see hs_hotspots_weight_name() */
	struct hs_event *session_copy, *stream_copy; /* what the next two point into */
	const struct hs_session *session;
	const struct hs_stream *stream; /* of the main event */
	bool has_ended;
	u64 start_ns; /* of the run */
	u64 interval_start_ns, time_ns; /* the interval since the snapshot before */
	u64 samples, interval_samples;
	u64 lost, times_throttled;
	double overhead_percent; /* this process's CPU time in the interval; NaN on replay */
	double counted_percent; /* of the time, for the group of counters that ran least; or NaN */
	bool knows_cpu_time;
	bool lacks_kernel_time; /* all that tells of CPU time is a timer for user mode */
	GArray *tasks; /* of struct hs_snapshot_task: those with samples, finished ones too */
	u64 forgotten_tasks; /* finished, and no longer among @tasks */
};

void hs_snapshot_free(struct hs_snapshot *snapshot);
HS_DEFINE_AUTO(hs_snapshot, hs_snapshot_free)

/* NaN for an interval of no length. */
double hs_snapshot_samples_per_s(const struct hs_snapshot *snapshot);
/* 0 if unknown. */
u64 hs_snapshot_unix_time_ns(const struct hs_snapshot *snapshot);

/* Columns of equal length that end at a snapshot's time. */
struct hs_time_axis {
	u64 end_ns, column_ns;
	u32 columns;
	u64 earliest_ns; /* nothing is known of the time before */
};

struct hs_time_axis hs_snapshot_axis(const struct hs_snapshot *snapshot, u64 column_ns,
				     u32 columns);
u64 hs_time_axis_start_ns(const struct hs_time_axis *axis);
/* One mark a column, for g_free(). */
char *hs_time_axis_marks(const struct hs_time_axis *axis, const struct hs_task_view *view);

/* The rest is text for g_free(), and may hold untrusted names. */

/* "node7  Sapphire Rapids  32 CPUs  Linux 6.1" */
char *hs_snapshot_machine_text(const struct hs_snapshot *snapshot);
/* Source, evidence, rate, loss and overhead: in fewer words if they would exceed @columns. */
char *hs_snapshot_trust_text(const struct hs_snapshot *snapshot, int columns);
/* Above hs_row_load_percent(): "CPU%", "USER%" or "SHARE%". Not to be freed. */
const char *hs_snapshot_load_title(const struct hs_snapshot *snapshot);
/* "multiplexed: min 48%", or NULL without counters. */
char *hs_snapshot_counters_text(const struct hs_snapshot *snapshot);
/* "250ms", "7s", "4m" */
char *hs_duration_text(u64 duration_ns);
/* "1:05", or "2:01:05" */
char *hs_position_text(u64 duration_ns);
