/* What the parts of `hwsamp tma` share. */
#pragma once

#include "cli/filter.h"
#include "cli/live.h"
#include "report/tma.h"

struct hs_tma_options {
	struct hs_live_options live;
	struct hs_filter filter;
	int level;
	bool verbose, per_task, json, plan;
	const char *csv_separator;
	const char *import, *file, *symfs;
	u64 interval_ms;
};

/* The trees of one interval, which ended at @time_s. The @first brings the heading. */
void hs_tma_print_interval(const struct hs_tma_options *options, const struct hs_tma_result *result,
			   double time_s, bool first);
/* The trees of the whole run. JSON also has those of the tasks of @aggregator, or NULL. */
void hs_tma_print_total(const struct hs_tma_options *options, const struct hs_tma_result *result,
			const struct hs_aggregator *aggregator, bool first);

/* Prints the trees of the options' target or recording. */
int hs_tma_of_counters(const struct hs_tma_options *options, struct hs_err *err);
