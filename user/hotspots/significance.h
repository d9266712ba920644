/* Whether a function's cost differs between two sets of runs by more than chance and drift. */
#pragma once

#include "base/types.h"

enum hs_side {
	HS_BEFORE,
	HS_AFTER,
	HS_SIDES
};

/* What one function cost, over the runs of one side. */
struct hs_cost {
	double mean; /* of a run, in the event's unit */
	double squares; /* the sum of each run's cost squared */
	u64 samples; /* in all runs */
};

struct hs_change {
	struct hs_cost cost[HS_SIDES];
	double least; /* a smaller difference of the means is noise, whatever its ratio */
	double stall_shift; /* see hs_stall_shift() */
	bool is_significant;
};

static inline double hs_change_amount(const struct hs_change *change)
{
	return change->cost[HS_AFTER].mean - change->cost[HS_BEFORE].mean;
}

struct hs_experiment {
	u32 runs[HS_SIDES];
	double period[HS_SIDES]; /* the mean over all samples */
	/* As ratios less 1: how far the machine alone may move all functions, and one against them.
	 */
	double most_drift, noise;
};

/* With two runs a side, their spread is known, and drift and noise need not be assumed. */
static inline bool hs_experiment_is_repeated(const struct hs_experiment *experiment)
{
	return experiment->runs[HS_BEFORE] > 1 && experiment->runs[HS_AFTER] > 1;
}

/*
 * Sets is_significant in each of @changes, which point to struct hs_change. Returns the drift that
 * was allowed for, as a ratio less 1.
 */
double hs_judge_changes(const struct hs_experiment *experiment, const GPtrArray *changes);

/* The chance that Student's t is further from 0 than @t. */
double hs_student_tails(double t, u32 degrees);
