/* From a file or a command to a directory of regions. */
#pragma once

#include "base/draft.h"
#include "regions/sampled/request.h"

/* Zeroed is empty. */
struct hs_regions_result {
	struct hs_regions *regions;
	struct hs_draft *draft; /* for more files of the directory */
	char *remains; /* after a failure: a sentence on what the run left, or NULL */
	int interruption; /* a signal that came while a command ran, or 0 */
};

int hs_regions_make(const struct hs_regions_request *request, struct hs_regions_result *result,
		    struct hs_err *err);
void hs_regions_result_release(struct hs_regions_result *result);
