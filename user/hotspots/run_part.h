/* The part of a run that a view is of: all of it, or one phase of one task. */
#pragma once

#include "base/error.h"
#include "phases/timeline.h"
#include "profile/profile.h"

/* Some of what one task did. */
struct hs_piece {
	const struct hs_task *task;
	char label; /* of its phase; 0 if it is in none */
	const struct hs_interval *sum;
	bool is_in_shares; /* else its samples are of another event than the run's */
};

struct hs_run_part {
	const struct hs_profile *profile;
	const struct hs_task *task; /* NULL for the whole run */
	char label;
	GArray *pieces;
};

/* Each borrows from a profile whose phases have been found. */
struct hs_run_part *hs_whole_run(const struct hs_profile *profile);
struct hs_run_part *hs_run_part_of_phase(const struct hs_profile *profile,
					 const struct hs_task *task, const struct hs_phase *phase);
/* Each task has its own letters. This takes the busiest task that has @label. */
int hs_run_part_of_label(const struct hs_profile *profile, char label, struct hs_run_part **out,
			 struct hs_err *err);
void hs_run_part_free(struct hs_run_part *part);
HS_DEFINE_AUTO(hs_run_part, hs_run_part_free)

/* Of struct hs_interval, as hot_code.h takes them. The caller unrefs it. */
GPtrArray *hs_run_part_intervals(const struct hs_run_part *part);
/* "the whole run", or "phase B of solver (W0.T41)". Untrusted text, for g_free(). */
char *hs_run_part_text(const struct hs_run_part *part);
