/* What `report` shows of the run or of one phase, in place of the whole report. */
#pragma once

#include "aggregator/aggregator.h"
#include "hotspots/call_tree.h"

enum hs_report_view {
	HS_VIEW_REPORT,
	HS_VIEW_PAGE,
	HS_VIEW_FUNCTIONS,
	HS_VIEW_CALLERS,
	HS_VIEW_ANNOTATION,
	HS_VIEW_FOLDED,
	HS_VIEW_PPROF,
};

struct hs_report_options {
	const char *path;
	struct hs_aggregator_options analysis;
	enum hs_report_view view;
	const char *view_option; /* that chose the view; NULL if none did */
	const char *argument; /* of that option: a function, or a file to write */
	bool json;
	u32 rows;
	char phase; /* 0 for the whole run */
	enum hs_measure measure;
	struct hs_grouping grouping;
};

/* For HS_VIEW_FUNCTIONS and those after it. Returns the exit status. */
int hs_report_show_view(const struct hs_aggregator *aggregator,
			const struct hs_report_options *options);
