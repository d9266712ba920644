/* Runs a finished program in the engine, to set its boundaries and count what lies between them. */
#pragma once

#include "regions/programs/threaded/probe.h"

struct hs_program_count_request {
	const char *path;
	u64 cpu_seconds;
	u32 most_threads;
	const struct hs_placed_probe *probe; /* without an address if the region ends at the exit */
	const u64 *markers, *counters; /* addresses: of the stops, and as in the snapshot */
	const s64 *counts; /* of the stops, as in the survey */
};

struct hs_program_count {
	u64 passes[ENGINE_END + 1]; /* of the probe, before the start and the end */
	u64 instructions; /* between them; 0 if the end was not reached */
	u64 hits[HS_MAX_COUNTERS]; /* likewise */
	int status;
};

int hs_threaded_program_count(const struct hs_program_count_request *request,
			      struct hs_program_count *count, struct hs_err *err);
