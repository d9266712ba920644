/* Regions of one process in a recording: `regions FILE`, or a run that counts instructions. */
#pragma once

#include "regions/sampled/request.h"

/*
 * Reads the recording at @path twice, or @piped if that is not NULL, and announces the process
 * that it takes. *@programs is as in struct hs_surveyed_process.
 */
int hs_regions_of_recording(const char *path, GBytes *piped,
			    const struct hs_regions_request *request, struct hs_regions **out,
			    u32 *programs, struct hs_err *err);
