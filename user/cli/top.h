/* What the ways of running `hwsamp top` share. Each returns the exit status. */
#pragma once

#include "cli/live.h"
#include "monitor/rows.h"
#include "tui/terminal.h"

struct hs_top_options {
	struct hs_live_options live;
	struct hs_aggregator_options analysis;
	const char *path; /* of a recording; NULL when live */
	struct hs_row_query query;
	u64 interval_ns;
	u64 updates; /* 0 for no limit */
	bool is_batch, is_json;
	struct hs_look look;
	const char *output; /* where `e` saves; NULL for a new name each time */
};

int hs_top_batch(const struct hs_top_options *options);
int hs_top_screen(const struct hs_top_options *options);
