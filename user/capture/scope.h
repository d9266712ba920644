/* A target as the kernel needs it: CPUs, or threads that each get counters. */
#pragma once

#include "capture/config.h"

enum hs_reach {
	HS_REACH_CPUS,
	HS_REACH_THREADS, /* those that were named, and nothing that they start */
	HS_REACH_PROCESSES, /* all their threads, and what these start from now on */
	HS_REACH_DESCENDANTS, /* also those that already run */
};

/* The arrays are of int, ascending, and NULL for whole CPUs. hs_scope_attach() renews them. */
struct hs_scope {
	enum hs_reach reach;
	GArray *named; /* the processes or threads that were asked for */
	GArray *pids, *tids;
	GArray *doubtful_tids; /* these may lack a counter; NULL unless new threads can be missed */
	GArray *refused_pids; /* descendants that this user may not sample */
	struct hs_scope *processes; /* if it reaches only threads: the whole processes of those */
	int cgroup_fd; /* narrows whole CPUs; or -1 */
	bool from_exec; /* counters start by themselves when the task calls exec */
};

/* @child_pid is that of the target's program, if it has one. */
int hs_scope_init(struct hs_scope *scope, const struct hs_target *target, int child_pid,
		  struct hs_err *err);
void hs_scope_release(struct hs_scope *scope);

/* Whether a new task gets copies of its parent's counters. */
static inline bool hs_scope_inherits(const struct hs_scope *scope)
{
	return scope->reach > HS_REACH_THREADS;
}

/* What has to be watched for mappings: any thread can change those of its process. */
static inline const struct hs_scope *hs_scope_of_processes(const struct hs_scope *scope)
{
	return scope->processes ?: scope;
}

/* Brings @pids and @tids up to date, unless they are fixed. */
void hs_scope_renew(const struct hs_scope *scope);

struct hs_attachment {
	void *context;
	int (*open)(void *context, struct hs_err *err); /* counters on all of the scope */
	int (*undo)(void *context, struct hs_err *err);
};

/*
 * A thread that starts while counters are being opened may or may not inherit them, and nothing
 * tells which. So this begins again until none has, or gives up and counts them as doubtful.
 */
int hs_scope_attach(const struct hs_scope *scope, const struct hs_attachment *attachment,
		    struct hs_err *err);
/* Appends to @warnings if doubtful threads are still alive, or descendants are left out. */
void hs_scope_warn_of_doubts(const struct hs_scope *scope, GArray *warnings);
