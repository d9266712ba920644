/* What the commands that sample share: their options, their signals, and how they end. */
#pragma once

#include "aggregator/aggregator.h"
#include "capture/config.h"
#include "cli/command.h"
#include "tma/plan.h"

enum hs_top_down_need {
	HS_TOP_DOWN_IF_POSSIBLE,
	HS_TOP_DOWN_NEEDED,
	HS_TOP_DOWN_OFF
};

struct hs_live_options {
	struct hs_capture_config config; /* set config.target.program before parsing */
	double duration_s; /* 0 for no limit */
	enum hs_top_down_need top_down_need;
	struct hs_tma_request top_down;
};

/* An argp child for TARGET, --source, -e and the like. Its input is a struct hs_live_options. */
extern const struct argp hs_live_argp;

/* The same for -g and --off-cpu. */
extern const struct argp hs_stacks_argp;

/* The same for --tables, --cpuid and the like. */
extern const struct argp hs_top_down_argp;

/* For a command that was given a file instead: exits if options say how to sample. */
void hs_live_refuse_sampling(struct argp_state *state, const struct hs_live_options *options);

/* Opens the capture and prints its warnings. Sampling starts with hs_live_start(). */
int hs_live_open(const struct hs_live_options *options,
		 const struct hs_aggregator_options *analysis, struct hs_aggregator **out,
		 struct hs_err *err);
/* Also begins to handle SIGINT, SIGTERM and SIGHUP, and counts the duration from now. */
int hs_live_start(struct hs_aggregator *aggregator, const struct hs_live_options *options,
		  struct hs_err *err);

/* Ends the target's program if need be. Returns its status, or 0 if it was ours to end. */
int hs_live_exit_status(const struct hs_aggregator *aggregator);
/* The same for a command whose own status does not depend on it: a failure is only said. */
void hs_live_end_program(const struct hs_aggregator *aggregator);

/* From hs_live_start() to hs_live_end_program(). @activity is what Ctrl-C is said to stop. */
int hs_live_measure(struct hs_aggregator *aggregator, const struct hs_live_options *options,
		    const char *activity, struct hs_err *err);
