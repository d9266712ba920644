/* All that threaded region programs need to know about the instruction set. x86_64/ has it. */
#pragma once

#include <sys/types.h>

#include "base/u64map.h"
#include "tracee/program_code.h"

#define HS_FIRST_ARGUMENT 7 /* among the general registers */

/* These take a stopped thread. The last two return 0 or -1. */

/* Of one that has not run yet: what the kernel will clear when it exits, or 0. */
u64 hs_arch_new_tid_address(pid_t tid);
bool hs_arch_is_at_counter_trap(pid_t tid);
/* Steps it out of a counter's stub, if it is in one. */
int hs_arch_leave_counter(pid_t tid, const GArray *mappings);
/* If it was interrupted in a system call, it is put back before that. */
int hs_arch_registers_to_restart(pid_t tid, struct engine_registers *registers);

/* Valgrind keeps only the rounding of the floating-point modes. This takes the rest @from. */
void hs_arch_keep_float_modes(struct engine_registers *to, const struct engine_registers *from);

/* The contents of an executable mapping, and the places in it that must stay instructions. */
struct hs_mapped_code {
	u8 *bytes;
	u64 address, size;
	struct hs_u64map entries;
};

/* Adds all that a long jump in it may go to. */
void hs_arch_find_entries(struct hs_mapped_code *code);

/* How many bytes of stubs the next function may need; 0 if there is no system call. */
u64 hs_arch_interception_room(const struct hs_mapped_code *code);
/*
 * Sends each system call instruction to the runtime, whatever path leads there. One that leaves no
 * room for a jump is made a trap. Threads that are among the moved instructions move with them.
 * Returns whether there was any.
 */
bool hs_arch_intercept_syscalls(struct hs_mapped_code *code, struct hs_assembly *stubs,
				struct engine_registers *threads, u32 thread_count);

/* How many bytes a jump to a shared probe displaces there; 0 if none can go there. */
u32 hs_arch_probe_room(const struct hs_mapped_code *code, u64 address);
/* Where straight-line code branches to at its end, or 0. *@spins if it says that it waits. */
u64 hs_arch_block_target(const struct hs_mapped_code *code, u64 address, u32 size, bool *spins);
