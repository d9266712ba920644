/* Finds the results that a user names, and which region each is for. */
#pragma once

#include "simulators/estimate/estimate.h"

struct hs_result_search {
	struct hs_results *results;
	const char *directory; /* of the regions */
	char *const *patterns; /* as for hs_results_add_output() */
};

/* @input is a file, ID=FILE, "-" or a directory. Results of other regions are refused. */
int hs_results_gather(const struct hs_result_search *search, const char *input, struct hs_err *err);
