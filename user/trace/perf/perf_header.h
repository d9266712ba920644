/* What a perf.data says of its events and machine: in its header, or as records in pipe mode. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/u64map.h"
#include "trace/perf/perf_build_ids.h"

#define HS_PERF_KERNEL_PATH \
	"[kernel.kallsyms]" /* a mapping adds the symbol that its offset is of */
#define HS_PERF_MAX_IDS (1 << 22)

struct hs_perf_event {
	struct perf_event_attr attr; /* fields that the file lacks are zero */
	const char *name; /* NULL if the file gives none */
	u64 samples;
};

struct hs_perf_header {
	struct hs_cursor records;
	bool is_truncated;
	bool has_ring_files; /* see trace/perf/perf_directory.h */

	GArray *events; /* of struct hs_perf_event */
	struct hs_u64map event_by_id; /* index + 1 */
	u64 id_count;
	struct hs_perf_build_ids *build_ids;
	GHashTable *pmu_names; /* by type */
	struct hs_session session; /* text that is not known is NULL */
	u64 clock_ns; /* when it was session.unix_time_ns */
	GStringChunk *texts;
};

bool hs_perf_header_recognises(struct hs_cursor contents);
/* Needs hs_perf_header_release() even if it fails. */
int hs_perf_header_read(struct hs_perf_header *header, struct hs_cursor contents, const char *path,
			struct hs_err *err);
/* Learns from one of the records that perf itself adds. */
int hs_perf_header_add_record(struct hs_perf_header *header, const struct perf_event_header *record,
			      struct hs_cursor body, const char *path, struct hs_err *err);
void hs_perf_header_release(struct hs_perf_header *header);

static inline struct hs_perf_event *hs_perf_event_at(const struct hs_perf_header *header, u32 index)
{
	return &g_array_index(header->events, struct hs_perf_event, index);
}
