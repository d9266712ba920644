/* What was running before sampling began, which no kernel event will tell: read from /proc. */
#pragma once

#include "base/proc.h"
#include "trace/merger.h"

/* The process that a thread belongs to, or 0 if it is gone. */
int hs_proc_process_of(int tid);
/* False once it has exited, even if nobody has waited for it yet. */
bool hs_proc_thread_lives(int tid);
/* @pids and their descendants, each once. The caller's own branch of the tree is left out. */
GArray *hs_proc_with_descendants(const GArray *pids);

/* Whether /proc numbers processes as our own pid namespace does. */
bool hs_proc_is_ours(void);

struct hs_proc_facts {
	uid_t uid; /* that owns the files it makes */
	u32 inner_pid;
	u64 age_ns;
};

/* Leaves @facts as they are if the process is gone. */
void hs_proc_read_facts(int pid, struct hs_proc_facts *facts);
/* An O_PATH descriptor of the process's root directory, or -1. */
int hs_proc_open_root(int pid);

struct hs_proc_scan {
	struct hs_merger *merger; /* gets restated task and map events */
	u64 time_ns;
	bool is_repair; /* then no start times, which would differ from those of the kernel */
};

/* With their descendants: one that was born since the counters were opened has inherited them. */
void hs_proc_describe_processes(const GArray *pids, const struct hs_proc_scan *scan);
void hs_proc_describe_all(const struct hs_proc_scan *scan);
/* Adds the cgroup and inner ids of a process that has just called exec. */
void hs_proc_describe_after_exec(const struct hs_event *exec, struct hs_merger *merger);

/* The length of a mapping's @path without the " (deleted)" that the kernel adds. */
size_t hs_proc_path_length(const char *path);
