/* What a user asks of `regions`. */
#pragma once

#include "aggregator/aggregator.h"
#include "regions/model/regions.h"

/* Not more regions, because each costs a checkpoint and a warm-up. */
#define HS_USUAL_SELECTION                                         \
	{                                                          \
		.budget_percent = 5, .most_regions = 80, .seed = 1 \
	}

struct hs_program_options {
	u64 reach_bytes; /* of the warming; 0 for none */
	u64 lookback_ns; /* how long before a warm-up memory is watched; UINT64_MAX chooses */
};

/* How the user is told of what happens. */
struct hs_messages {
	__attribute__((format(printf, 1, 2))) void (*say)(const char *format, ...);
	void (*warn)(const struct hs_err *warning);
	void (*warn_of_gaps)(const struct hs_aggregator *recording);
	void (*progress)(double share); /* of a run; called often */
};

struct hs_regions_request {
	const char *directory;
	const char *file; /* one of these two is set */
	char **program;
	struct hs_selection selection;
	const char *consumer; /* or NULL */
	bool needs_instructions; /* that consumer takes no markers */
	int (*check_for_consumer)(const struct hs_regions *regions, const char *consumer,
				  struct hs_err *err);
	u32 pid; /* or 0 */
	const char *comm;
	const char *symfs;
	struct hs_filter filter;
	bool checks, is_repeatable, same_cpu, makes_programs;
	int expected_status;
	struct hs_program_options programs;
	const struct hs_messages *messages;
};
