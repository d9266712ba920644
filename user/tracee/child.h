/* A program that we start, held just before its exec so that counters can be set up first. */
#pragma once

#include "base/error.h"

struct hs_child_setup {
	void *context;
	int (*prepare)(void *context); /* in the child; returns 0, or -1 with errno set */
	void (*spawned)(void *context, int pid); /* here; may be NULL */
	bool is_disposable; /* it has no effects, so killing it does no harm */
};

/* For a command whose own output would spoil ours. */
extern const struct hs_child_setup hs_output_to_stderr;

struct hs_child {
	int pid;
	int socket_fd;
	const char *name;
	bool is_released, is_reaped;
	bool is_disposable, was_ended_by_us;
	int status; /* as a shell gives it, once reaped */
};

/* Fails if @name is no program that exec would find. */
int hs_program_check(const char *name, struct hs_err *err);
/* @setup may be NULL. */
int hs_child_spawn(char *const *argv, const struct hs_child_setup *setup, struct hs_child **out,
		   struct hs_err *err);
/* Lets it exec, and fails if that does. */
int hs_child_release(struct hs_child *child, struct hs_err *err);
/* For a tracer, which must not wait for the exec, and gets the wait status itself. */
void hs_child_let_go(struct hs_child *child);
void hs_child_note_exit(struct hs_child *child, int status);
/* Sends SIGTERM and waits a little. One that ignores it is left running. */
void hs_child_end(struct hs_child *child);
void hs_child_wait(struct hs_child *child);
bool hs_child_lives(struct hs_child *child);
void hs_child_free(struct hs_child *child);
