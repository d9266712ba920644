/* Starts the engine, which is built into hwsamp. hwsamp_engine.h says what it does. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "hwsamp_engine.h"

struct hs_engine_job {
	struct engine_job header;
	GArray *addresses, *stops;
	GArray *files; /* of int: further descriptors that it needs */
	u32 sites, more_threads;
	u64 cpu_seconds; /* after which it is taken to be lost */
};

void hs_engine_job_init(struct hs_engine_job *job);
void hs_engine_job_release(struct hs_engine_job *job);
#define hs_auto_engine_job __attribute__((cleanup(hs_engine_job_release)))

/* The site whose executions are those of @addresses, of which the first names it. */
u32 hs_engine_site(struct hs_engine_job *job, const u64 *addresses, size_t count);

/* *@report gets its records, and *@status the program's exit status as a shell gives it. */
int hs_engine_run(struct hs_engine_job *job, const char *program, GBytes **report, int *status,
		  struct hs_err *err);

/* False at the end, or at a record that is cut short. */
bool hs_engine_next_record(struct hs_cursor *records, struct engine_record *record,
			   const u8 **payload);

/* Runs @argv with no input, output or environment but @variable. Returns its status, or -1. */
int hs_run_quietly(char *const *argv, const char *variable, const GArray *files, u64 cpu_seconds);
