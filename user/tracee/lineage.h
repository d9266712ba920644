/* Finds a process of one run again in the next, where it has another pid. */
#pragma once

#include "base/types.h"

struct hs_process_name {
	const char *executable;
	u32 birth; /* from 0; each fork or exec of that executable is one birth */
	u64 lineage; /* a hash of the forks and execs that lead to it from the command */
	/* Births are steady where a script's forks vary; lineage, where processes race. */
	bool goes_by_lineage;
};

/* The lineage of a command is 0 before its first exec. @fork counts a parent's forks from 0. */
u64 hs_lineage_of_child(u64 parent, u32 fork);
u64 hs_lineage_after_exec(u64 before);

struct hs_process_finder;

struct hs_process_finder *hs_process_finder_new(const struct hs_process_name *name, int root);
void hs_process_finder_free(struct hs_process_finder *finder);

/* To be told of every fork and exec, while the process is stopped. True if it is the one. */
bool hs_process_finder_fork(struct hs_process_finder *finder, int parent_tid, int child);
bool hs_process_finder_exec(struct hs_process_finder *finder, int pid);
