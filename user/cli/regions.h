/* What the ways of running `hwsamp regions` share. */
#pragma once

#include "cli/filter.h"
#include "regions/model/regions_directory.h"
#include "regions/programs/programs.h"

/* Not more regions, because each costs a checkpoint and a warm-up. */
#define HS_USUAL_SELECTION                                         \
	{                                                          \
		.budget_percent = 5, .most_regions = 80, .seed = 1 \
	}

struct hs_regions_options {
	const char *directory;
	struct hs_draft *draft; /* takes every file that is meant for @directory */
	const char *file; /* one of these two is set */
	char **program;
	struct hs_selection selection;
	bool budget_given;
	const char *consumer; /* --for, or NULL */
	bool needs_instructions; /* that consumer takes no markers */
	u32 pid; /* or 0 */
	const char *comm;
	const char *symfs;
	struct hs_filter filter;
	const char *config; /* gives the program */
	bool checks, check_given, is_repeatable, same_cpu;
	int expected_status;
	bool makes_programs, programs_given;
	struct hs_program_options programs;
};

/* Each returns the exit status. */
int hs_regions_of_file(const struct hs_regions_options *options);
/* Passes @run the options with the program filled in. */
int hs_regions_of_config(struct hs_regions_options *options,
			 int (*run)(struct hs_regions_options *options));
int hs_regions_by_instructions(const struct hs_regions_options *options);

/* Leaves the files that go with @regions in @workspace. *@interruption is a signal that came. */
int hs_regions_of_markers(const struct hs_regions_options *options, const char *workspace,
			  struct hs_regions *regions, int *interruption, struct hs_err *err);

/* Adds the seed and consumer to @regions, saves them, and shows them. Returns the exit status. */
int hs_regions_deliver(struct hs_regions *regions, const struct hs_regions_options *options);
