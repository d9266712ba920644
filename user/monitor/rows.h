/* A snapshot as a table of threads or processes, and what each row's phases hold. */
#pragma once

#include "hotspots/call_tree.h"
#include "monitor/snapshot.h"
#include "tma/tree.h"

enum hs_sort_key {
	HS_SORT_CPU,
	HS_SORT_SAMPLES,
	HS_SORT_ID,
	HS_SORT_NAME,
	HS_SORT_IPC,
	HS_SORT_RETIRING, /* the four of level 1, in the order of enum hs_level_one */
	HS_SORT_SPECULATION,
	HS_SORT_FRONTEND,
	HS_SORT_BACKEND,
	HS_SORT_KEYS,
};

/* As --sort takes them. */
extern const char *const hs_sort_key_names[HS_SORT_KEYS];

/* Zeroed is every thread, the busiest first. */
struct hs_row_query {
	bool by_process;
	enum hs_sort_key sort;
	bool is_reversed;
	const char *filter; /* see hs_task_view_matches(); NULL for all */
	const struct hs_task_key *process; /* only its threads; NULL for all */
	u64 finished_since_ns; /* leaves out finished tasks that were last sampled earlier */
};

enum hs_level_one {
	HS_RETIRING,
	HS_SPECULATION,
	HS_FRONTEND,
	HS_BACKEND,
	HS_LEVEL_ONE_NODES,
};

extern const char *const hs_level_one_names[HS_LEVEL_ONE_NODES];

/* A row's current phase, in one line. What is unknown is NaN or NULL. */
struct hs_brief {
	const struct hs_site *hottest_function;
	double hottest_percent;
	double ipc, level_one[HS_LEVEL_ONE_NODES];
	const char *limit; /* the title of the limiting node, or "none" */
};

struct hs_row {
	const struct hs_snapshot *snapshot;
	const struct hs_snapshot_task *threads; /* the most sampled first */
	u32 thread_count;
	struct hs_task_view *lead; /* the first of them, whose phases stand for the row */
	u32 id; /* tid, or pid */
	const char *name;
	char label[48]; /* the name as it is shown: never empty, and in a mix with its workload */
	u64 samples, interval_samples;
	double percent, cpu_percent; /* as in struct hs_snapshot_task */
	bool has_finished;
	struct hs_brief *brief;
};

struct hs_rows {
	struct hs_row *at;
	u32 count;
	struct hs_snapshot_task *tasks; /* what the rows point into */
	u32 task_count;
};

/* The rows borrow @snapshot. */
struct hs_rows *hs_rows_new(const struct hs_snapshot *snapshot, const struct hs_row_query *query);
void hs_rows_free(struct hs_rows *rows);
HS_DEFINE_AUTO(hs_rows, hs_rows_free)

/* Whether name or cgroup holds @pattern, in any case, or it is the pid or tid. "a|b" is either. */
bool hs_task_view_matches(const struct hs_task_view *view, const char *pattern);

/* Beside the letters of the lead's phases: */
#define HS_PHASE_CURRENT '\0' /* of each thread that still runs: a part each */
#define HS_PHASE_ALL '*'

/* Of struct hs_interval: what the row tallied in @phase. The caller unrefs it. */
GPtrArray *hs_row_parts(const struct hs_row *row, char phase);
/* The same for every task and phase. */
GPtrArray *hs_snapshot_parts(const struct hs_snapshot *snapshot);
/* Of those parts. Without a @row it is of every task, below its command. */
struct hs_call_tree *hs_snapshot_call_tree(const struct hs_snapshot *snapshot,
					   const struct hs_row *row, char phase,
					   struct hs_frames *frames, enum hs_measure measure);
/* Is worked out on first use. */
const struct hs_brief *hs_row_brief(struct hs_row *row);
/* Fills the empty @result, or says why there is none. */
int hs_row_top_down(const struct hs_row *row, char phase, struct hs_tma_result *result,
		    struct hs_err *err);
/* The row's CPU use, or where that is unknown its share of the interval's main event. */
double hs_row_load_percent(const struct hs_row *row);
