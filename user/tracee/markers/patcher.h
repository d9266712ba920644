/* Changes the memory of a traced process: maps the slots, and adds and removes counters. */
#pragma once

#include <sys/types.h>

#include "tracee/markers/arch.h"
#include "tracee/markers/plan.h"
#include "tracee/remote.h"

struct hs_patcher;

/*
 * @pid has one thread, which is stopped outside any system call. Maps @slots_size bytes into it,
 * which *@slots_fd names.
 */
int hs_patcher_open(pid_t pid, const struct hs_counter_plan *plan, size_t slots_size, int *slots_fd,
		    u64 *slots_address, struct hs_patcher **out, struct hs_err *err);
/* Patches what is loaded so far, once that thread has its slot. */
int hs_patcher_start(struct hs_patcher *patcher, enum hs_runtime runtime, struct hs_err *err);
void hs_patcher_close(struct hs_patcher *patcher);
HS_DEFINE_AUTO(hs_patcher, hs_patcher_close)

/*
 * For a thread stopped by SIGTRAP. Returns 0 if the trap is the program's own, or 1 if it was
 * the loader's news of libraries, which have then been patched.
 */
int hs_patcher_handle_trap(struct hs_patcher *patcher, pid_t tid, struct hs_err *err);

/* Restores the code under retired counters. All threads must be stopped. */
void hs_patcher_remove_retired(struct hs_patcher *patcher);

/* Lets a stopped copy of the process, made by fork, load libraries without a tracer. */
void hs_patcher_release_copy(const struct hs_patcher *patcher, pid_t copy, bool keeps_counters);

const struct hs_remote *hs_patcher_remote(const struct hs_patcher *patcher);
/* Where each counter's instruction is among @mappings, even if it is retired; or 0. */
void hs_patcher_locate(const struct hs_patcher *patcher, const GArray *mappings,
		       u64 addresses[HS_MAX_COUNTERS]);
/* Where the counter was last placed in the process's memory, or 0. */
u64 hs_patcher_address(const struct hs_patcher *patcher, u32 counter);
bool hs_patcher_is_at_call(const struct hs_patcher *patcher, u32 counter);
