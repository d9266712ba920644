/* Reads the output of `perf stat -x` or `-j`, as perf wrote it or as a spreadsheet saved it. */
#pragma once

#include "base/error.h"

#define HS_PERF_STAT_MAX_SIZE (256 << 20)
#define HS_PERF_STAT_MAX_LINE 4096 /* longer lines are not perf's, and are passed over */
#define HS_PERF_STAT_MAX_NAMES 65536 /* different events, and different CPUs or threads */

struct hs_perf_stat_row {
	double time_s; /* the end of its interval; NaN without -I */
	u32 place; /* numbers the CPUs, cores, threads or cgroups that have their own rows */
	u32 event; /* index into @events */
	double value; /* already scaled; NaN if not counted or not supported */
	double running_ns, measured; /* a share from 0 to 1; each is NaN if the line lacks it */
};

struct hs_perf_stat {
	GArray *rows; /* by time, then place, then event; a summary of intervals is left out */
	GPtrArray *events; /* names, as written */
};

/* @name is for messages. Fails if no line has a count, or if a count is not a number. */
int hs_perf_stat_parse(const char *name, const char *text, size_t size, struct hs_perf_stat **out,
		       struct hs_err *err);
void hs_perf_stat_free(struct hs_perf_stat *stat);
HS_DEFINE_AUTO(hs_perf_stat, hs_perf_stat_free)

static inline const struct hs_perf_stat_row *hs_perf_stat_row(const struct hs_perf_stat *stat,
							      guint index)
{
	return &g_array_index(stat->rows, struct hs_perf_stat_row, index);
}
