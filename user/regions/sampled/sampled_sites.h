/* Where in its code, and when, one process was sampled: what the choice of counters goes by. */
#pragma once

#include "profile/profile.h"
#include "tracee/markers/plan.h"

struct hs_sampled_sites {
	u64 count, generated; /* samples: all, and those in code made at run time */
	struct hs_u64map samples; /* by site id */
	struct hs_u64map epochs; /* by site id: a bit for each 64th of the run that has a sample */
	struct hs_u64map copies; /* by mapping: 2 if it is a copy of code, 1 if not */
	u32 epoch_shift; /* an epoch is 2 to this many samples */
};

void hs_sampled_sites_add(struct hs_sampled_sites *sites, const struct hs_attribution *attribution,
			  const struct hs_sample *sample);
void hs_sampled_sites_release(struct hs_sampled_sites *sites);

/* @all gives the sites their ids. Files are opened below @root. */
int hs_sampled_sites_plan(const struct hs_sampled_sites *sites, const struct hs_sites *all,
			  const char *executable, const char *root,
			  const struct hs_marker_rules *rules, struct hs_counter_plan **out,
			  struct hs_err *err);
