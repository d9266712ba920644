/* Runs a process of one thread at native speed up to a marker, and copies it there. */
#pragma once

#include "hwsamp_engine.h"
#include "tracee/markers/patcher.h"

struct hs_stopper;

/* As hs_patcher_open(). It places the counters of @plan that are not retired. */
int hs_stopper_open(pid_t pid, const struct hs_counter_plan *plan, struct hs_stopper **out,
		    struct hs_err *err);
void hs_stopper_close(struct hs_stopper *stopper);

struct hs_patcher *hs_stopper_patcher(const struct hs_stopper *stopper);
/* Where the counts lie in the process's memory. */
u64 hs_stopper_counts_address(const struct hs_stopper *stopper);

/* So far. The one at which the process is stopped has not happened yet. */
u64 hs_stopper_executions(const struct hs_stopper *stopper, u32 counter);
/* Whether that execution is past, or is the one at which it is stopped. */
bool hs_stopper_is_reached(const struct hs_stopper *stopper, u32 counter, u64 execution);
/* Stops it just before that execution, which must be still to come, and nowhere else. */
void hs_stopper_aim(struct hs_stopper *stopper, u32 counter, u64 execution);
/* For a thread stopped by SIGTRAP: whether it is at the marker. */
bool hs_stopper_has_arrived(struct hs_stopper *stopper);
/* Call it before the process goes on. */
void hs_stopper_leave(struct hs_stopper *stopper);

/* Keeps another thread, or a child, from changing the counts. */
void hs_stopper_exclude(const struct hs_stopper *stopper, pid_t tid);

/* The process as it would be there without any counter. */
struct hs_process_copy {
	struct engine_registers registers;
	struct hs_remote remote; /* its pid is 0 if there is none */
	u64 resident_bytes;
};

int hs_stopper_copy(const struct hs_stopper *stopper, struct hs_process_copy *copy,
		    struct hs_err *err);
void hs_process_copy_release(struct hs_process_copy *copy);
