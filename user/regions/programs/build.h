/* Makes a job's window into a program, counts its instructions, and checks that it runs. */
#pragma once

#include "regions/programs/job.h"
#include "regions/programs/symbols.h"

struct hs_program_build {
	const char *directory;
	struct hs_symbol_source *symbols;
	u64 reach_bytes, cpu_seconds;
};

/* Fails only if no file can be written. Else the job is done, or is told why not. Thread-safe. */
int hs_program_build(const struct hs_program_build *build, struct hs_program_job *job,
		     struct hs_err *err);

/* Steps of that, which threaded programs share. */
int hs_program_set_passes(const char *path, u64 offset, u64 passes, struct hs_err *err);
void hs_program_check_natively(const struct hs_program_build *build, struct hs_program_job *job,
			       char *path);
void hs_job_note_lacking(struct hs_program_job *job, const u8 *code, size_t size);
