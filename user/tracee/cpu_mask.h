/*
 * Makes a traced command see the CPU of a simulator from its first instruction, so that no library
 * picks instructions that the simulator lacks. It also takes away what a region program could not
 * hold: the vDSO, whose data are the kernel's, and rseq, by which the kernel writes at any time.
 */
#pragma once

#include <sys/types.h>

#include "tracee/child.h"

struct hs_cpu_mask {
	bool is_of_host; /* as far as the engine can run it; else the baseline of the architecture
			  */
	bool is_for_traces; /* whose records are too small for the host's fast string instructions
			     */
	bool faults; /* the CPU's own question can be made to; else each is replaced by a trap */
	struct hs_child_setup setup;
	const struct hs_child_setup *inner;
};

struct hs_cpu_mask hs_cpu_mask_of(bool is_of_host);
/* What to spawn the command with, in place of @inner. */
const struct hs_child_setup *hs_cpu_mask_setup(struct hs_cpu_mask *mask,
					       const struct hs_child_setup *inner);

/* The rest takes a stopped thread. */
void hs_cpu_mask_after_exec(const struct hs_cpu_mask *mask, pid_t pid);
/* At the exit of a system call that the mask's seccomp filter stopped. */
void hs_cpu_mask_after_mapping(pid_t tid);
/* Whether @signal came from a question to the CPU, which has then been answered. */
bool hs_cpu_mask_answer(const struct hs_cpu_mask *mask, pid_t tid, int signal);
