/* One region on its way to being a program. */
#pragma once

#include "base/error.h"
#include "hwsamp_engine.h"
#include "regions/model/regions.h"

/* Just before that execution of a counter's instruction, from 1. If 0, the start or the exit. */
struct hs_marker {
	u32 counter;
	u64 execution;
};

struct hs_program_job {
	u32 id;
	struct hs_marker lookback; /* from where the engine watches memory */
	bool is_alone; /* no later job shares its replay */
	struct hs_marker stops[ENGINE_END + 1];
	/* With threads, that may be this many executions early; or at @latest, if that is set. */
	u64 slack;
	struct hs_marker latest;

	/* Set by the capture. */
	int window_fd; /* or -1 */
	u64 addresses[ENGINE_END + 1];
	GArray *mappings; /* of struct hs_remote_mapping */
	u64 unseen_bytes; /* the process's size, unless the engine watched from its start */

	/* Set by the build. */
	bool is_done;
	char *failure; /* else why not */
	u64 instructions[ENGINE_END + 1]; /* of the program, up to each stop */
	struct engine_totals work; /* of the region itself */
	struct hs_program_marker markers[ENGINE_END + 1]; /* in their place, with threads */
	u64 *hits; /* with threads: of each counter, between those */
	double probe_share; /* of its instructions */
	GPtrArray *lacking; /* names of instructions that it runs, and that gem5 has not */
};

__attribute__((format(printf, 2, 3))) static inline void hs_job_fail(struct hs_program_job *job,
								     const char *format, ...)
{
	va_list arguments;

	g_free(job->failure);
	va_start(arguments, format);
	job->failure = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}
