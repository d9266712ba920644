/* Notes, for each process of a command, where it was sampled and how another run can find it. */
#pragma once

#include "aggregator/aggregator.h"
#include "tracee/markers/tracer.h"

/* One program in one process: exec starts another. */
struct hs_census_entry {
	struct hs_process_name name; /* its executable is interned, or NULL if unknown */
	u32 pid, forks;
	char comm[64];
	u32 threads, most_threads; /* alive at once */
	u64 samples, user_ns;
	u64 generated_samples; /* in code made at run time */
	struct hs_u64map site_samples, site_epochs; /* by site id */
	struct hs_u64map copies; /* by mapping: 2 if it is a copy of code, 1 if not */
	u32 epoch_shift; /* an epoch is 2 to this many samples */
};

struct hs_census;

/* Observes @aggregator from now on. */
struct hs_census *hs_census_new(struct hs_aggregator *aggregator);
void hs_census_free(struct hs_census *census);

/* The one with the most samples, of those called @comm unless that is NULL. */
int hs_census_busiest(const struct hs_census *census, const char *comm,
		      const struct hs_census_entry **out, struct hs_err *err);
/* The samples of all processes. */
u64 hs_census_samples(const struct hs_census *census);

int hs_census_plan(const struct hs_census *census, const struct hs_census_entry *entry,
		   const char *root, const struct hs_marker_rules *rules,
		   struct hs_counter_plan **out, struct hs_err *err);
