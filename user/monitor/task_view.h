/* A copy of one task at one moment. Snapshots share it for as long as the task does nothing. */
#pragma once

#include "monitor/activity.h"
#include "phases/timeline.h"
#include "profile/tasks.h"

/* In a timeline, beside the phases' letters. */
#define HS_MARK_ABSENT ' '
#define HS_MARK_IDLE '.'
#define HS_MARK_UNPLACED '?'

struct hs_phase_view {
	char label;
	struct hs_interval sum;
};

struct hs_span_view {
	u64 start_ns, end_ns;
	u64 samples;
	const struct hs_phase_view *phase;
};

struct hs_task_view {
	struct hs_task_key key;
	u64 serial, process_serial;
	char *comm;
	char *process_comm; /* of the process's first thread */
	const char *cgroup; /* interned; NULL if unknown */
	u64 start_ns, exit_ns; /* as in struct hs_task */
	u64 samples, first_sample_ns, last_sample_ns;
	double periods; /* of the main event */
	bool is_idle;
	GPtrArray *phases; /* of struct hs_phase_view */
	GArray *spans; /* of struct hs_span_view */
	struct hs_interval unplaced; /* the newest samples, whose phase is not yet known */
	struct hs_activity activity;
	struct hs_brief *brief; /* a cache, for hs_row_brief() */
};

/* Phases that have not changed are shared with @earlier, a view of the same task or NULL. */
struct hs_task_view *hs_task_view_new(const struct hs_task *task,
				      const struct hs_activity *activity,
				      const struct hs_task_view *earlier);
struct hs_task_view *hs_task_view_ref(struct hs_task_view *view);
void hs_task_view_unref(struct hs_task_view *view);

/* The last span, or NULL. */
const struct hs_span_view *hs_task_view_span(const struct hs_task_view *view);
/* The letter of the phase that fills most of [@from_ns, @to_ns), or one of the HS_MARK_*. */
char hs_task_view_mark(const struct hs_task_view *view, u64 from_ns, u64 to_ns);
