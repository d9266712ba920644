/* Builds perf.data files in memory. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

#define PERF_FILE_PID 77

/* Zeroed is ready. */
struct perf_file {
	struct perf_event_attr attrs[4]; /* the one at index n has the id n + 1 */
	u32 attr_count;
	u32 attr_size; /* as written; 0 for that of our headers */
	struct hs_buffer records;
};

/* Its samples have an identifier, IP, task, time, and then whatever @more_fields asks for. */
struct perf_event_attr *perf_file_add_event(struct perf_file *file, u32 type, u64 config,
					    u64 more_fields);
void perf_file_record(struct perf_file *file, u32 type, u16 misc, const void *body, size_t size);
void perf_file_sample(struct perf_file *file, u32 event, u64 time_ns, u64 ip, const u64 *more,
		      size_t more_count);
/* Any other record of the kernel's, which gets its trailer. */
void perf_file_sideband(struct perf_file *file, u32 type, u64 time_ns, const u64 *words,
			size_t count);
/* Turns the records into compressed ones of @type, which hold @piece bytes each. */
void perf_file_compress(struct perf_file *file, u32 type, size_t piece);
/* Releases @file. */
GBytes *perf_file_finish(struct perf_file *file, bool as_pipe);
