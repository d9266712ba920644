/*
 * Runs a snapshot in the engine up to its region's warm-up, where the program will begin, and on
 * past the region's end. So the caches' contents belong to just the interleaving that is restarted.
 */
#pragma once

#include "regions/programs/threaded/restart.h"

struct hs_survey_request {
	const char *path; /* for the program that the engine runs */
	u64 reach_bytes, cpu_seconds;
	u64 longest_warmup; /* these two are as in struct engine_job */
	u32 step;
	u32 most_threads, patience_s;
	bool has_long_tail;
};

struct hs_survey {
	GArray *registers; /* of each thread, as the window opens */
	GArray *used_pages; /* of u64, in order */
	s64 counts[ENGINE_END + 1]; /* as in the snapshot, but from the opening */
	u64 instructions[ENGINE_SURVEY_STAGES];
	/* Its blocks, whose stages are the survey's, and its lines. */
	struct hs_window window;
};

/* It brings @image up to the opening. If the region was not seen to its end, the job is told so. */
int hs_survey_run(const struct hs_survey_request *request, struct hs_threads_snapshot *snapshot,
		  struct hs_memory_image *image, struct hs_survey *survey, bool *is_whole,
		  struct hs_err *err);
void hs_survey_release(struct hs_survey *survey);
