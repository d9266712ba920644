/* Chooses, from the samples of one run, the instructions to count in the next. */
#pragma once

#include "base/u64map.h"
#include "tracee/markers/binary.h"
#include "tracee/markers/slice.h"

struct hs_sampled_file {
	const char *root, *path; /* as for hs_binary_open() */
	bool is_main;
	struct hs_u64map samples, epochs; /* by file offset; epochs as in struct hs_counter */
};

/* What the simulator can take as a boundary. */
struct hs_marker_rules {
	bool main_only;
	bool prefers_main;
	bool same_cpu; /* it presents this machine's CPU, so the program picks the same code */
};

struct hs_counter_plan {
	GPtrArray *binaries; /* struct hs_binary */
	u32 count;
	struct hs_counter counters[HS_MAX_COUNTERS];
	u8 patch_sizes[HS_MAX_COUNTERS];
};

/* Files that cannot be patched are passed over. Fails if that leaves no possible boundary. */
int hs_counter_plan_make(const struct hs_sampled_file *files, size_t file_count,
			 const struct hs_marker_rules *rules, struct hs_counter_plan **out,
			 struct hs_err *err);
void hs_counter_plan_free(struct hs_counter_plan *plan);
HS_DEFINE_AUTO(hs_counter_plan, hs_counter_plan_free)
