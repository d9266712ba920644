/* What the user asked to have sampled, and how. A zeroed field takes its default. */
#pragma once

#include "base/error.h"
#include "trace/event.h"
#include "tracee/child.h"

enum hs_target_kind {
	HS_TARGET_NONE,
	HS_TARGET_ALL,
	HS_TARGET_PID,
	HS_TARGET_THREAD,
	HS_TARGET_CGROUP,
	HS_TARGET_COMMAND,
};

struct hs_target {
	enum hs_target_kind kind;
	const int *ids; /* of the processes or threads */
	u32 id_count;
	const char *cgroup;
	char **program; /* started by us; sampling ends with it, whatever the kind */
	const struct hs_child_setup *setup; /* of that program; may be NULL */
};

#define HS_DEFAULT_FREQUENCY 997 /* prime, so as not to fall in step with a timer tick */
#define HS_DEFAULT_STACK_BYTES (512 << 10)

struct hs_capture_config {
	struct hs_target target;
	const char *source, *event;
	u64 frequency, period;
	bool only_user, only_kernel;
	bool memory; /* also sample loads, with their address, latency and source */
	u32 stack_bytes; /* of the user stack to unwind at most; 0 for no call stacks */
	bool off_cpu; /* also follow the time in which tasks do not run */
	enum hs_evidence best_evidence; /* nothing better is tried */
	u32 ring_bytes;
};
