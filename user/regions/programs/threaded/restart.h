/* Makes a memory image into a program that restarts its threads under our runtime. */
#pragma once

#include "regions/programs/program_file.h"
#include "regions/programs/threaded/image.h"
#include "regions/programs/threaded/snapshot.h"
#include "tracee/thread_code.h"

/* Adds the runtime and the log to @image, and sends all system calls there. */
int hs_restart_prepare(struct hs_memory_image *image, struct hs_threads_snapshot *snapshot,
		       struct hs_err *err);

/* A copy of the code of one mapping, for hs_mapped_code_release(). */
struct hs_mapped_code hs_mapped_code_of(const struct hs_memory_image *image,
					const struct hs_remote_mapping *mapping);
void hs_mapped_code_release(struct hs_mapped_code *code);

struct hs_restart {
	struct hs_memory_image *image;
	const GArray *registers; /* of each thread */
	const GArray *held; /* pages, in order */
	const GArray *missing; /* likewise: those that fault. All other memory is zeros */
	u32 generation; /* a thread may still be leaving the list of an earlier restart */
	u32 patience_s;
	u64 probe, passes; /* as in struct hs_patches */
	/* What to warm, and the symbols. The window's pages and registers are filled in. */
	struct hs_window *window;
	struct hs_program_contents contents;
};

/* As hs_program_write(). */
int hs_restart_write(const struct hs_restart *restart, const char *path, u64 *passes_offset,
		     struct hs_err *err);
