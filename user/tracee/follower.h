/* Follows a command with ptrace, and tells a client of the one process that it asked for. */
#pragma once

#include "tracee/child.h"
#include "tracee/cpu_mask.h"
#include "tracee/lineage.h"
#include "tracee/process_start.h"

struct hs_follower;

/*
 * Every function is optional, and all but the last are given a stopped thread. After an error a
 * disposable command is killed; any other is followed to its end, so that its output stays whole.
 */
struct hs_follower_client {
	void *context;
	/* The process has one thread, which is outside any system call. */
	int (*found)(void *context, struct hs_follower *follower, pid_t pid, struct hs_err *err);
	int (*thread_started)(void *context, pid_t tid, struct hs_err *err); /* any but the first */
	void (*thread_ended)(void *context, pid_t tid);
	void (*forked)(void *context, pid_t child, bool is_copy); /* else it shares the memory */
	/* Sets *@signal to 0 to withhold it. */
	int (*signalled)(void *context, pid_t tid, int *signal, struct hs_err *err);
	int (*at_syscall)(void *context, pid_t tid, struct hs_err *err); /* its entry or exit */
	void (*asked_cpu)(void *context, pid_t tid); /* and has the mask's answer */
	/* No task needs attention. It may wait a little, until @wake_fd is readable. */
	int (*idle)(void *context, int wake_fd, struct hs_err *err);
};

struct hs_follow_request {
	const struct hs_process_name *process; /* or NULL */
	struct hs_process_start *start; /* is filled when the process is found; or NULL */
	struct hs_cpu_mask *mask; /* for all processes; or NULL */
	struct hs_follower_client client;
};

/* @child is still held. It is the caller's to let go, before hs_follower_run(). */
int hs_follower_attach(struct hs_child *child, const struct hs_follow_request *request,
		       struct hs_follower **out, struct hs_err *err);
int hs_follower_run(struct hs_follower *follower, struct hs_err *err);
void hs_follower_free(struct hs_follower *follower);
HS_DEFINE_AUTO(hs_follower, hs_follower_free)

bool hs_follower_has_found(const struct hs_follower *follower);

/* The rest is for clients. */

void hs_follower_trace_syscalls(struct hs_follower *follower, bool traces);
/* Kills the command if it is disposable. */
void hs_follower_give_up(struct hs_follower *follower);

/* Asks all threads of the process to stop, and says whether they have. */
bool hs_follower_pause(struct hs_follower *follower);
bool hs_follower_is_pausing(const struct hs_follower *follower);
void hs_follower_unpause(struct hs_follower *follower);
