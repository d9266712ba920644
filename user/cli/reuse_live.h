/* What `reuse`, `record --reuse` and `doctor` share. */
#pragma once

#include "capture/feeds/reuse.h"
#include "cli/live.h"

/* An argp child for --reuse-period and --watchpoints. Its input is a struct hs_reuse_config. */
extern const struct argp hs_reuse_argp;

/* hs_live_open(), with watchpoints and no Top-down. It refuses before any program is started. */
int hs_reuse_live_open(const struct hs_live_options *options, const struct hs_reuse_config *config,
		       const struct hs_aggregator_options *analysis, struct hs_aggregator **out,
		       struct hs_err *err);

/* Appends doctor's check to a GArray of struct hs_check. */
void hs_reuse_check(GArray *checks);
