/*
 * Answers those system calls of a rehearsal that no namespace contains: seccomp hands them to a
 * thread of ours. Where there is no sandbox, it is all that stands between command and files.
 * It prevents accidents. It is no defence against a hostile program.
 */
#pragma once

#include <signal.h>

#include "tracee/isolation/fifos.h"

enum hs_guard_scope {
	HS_GUARD_FIFOS, /* the real run, which is only given what rehearsals read from them */
	HS_GUARD_SANDBOX,
	HS_GUARD_EVERYTHING,
};

struct hs_guard;

/* A rehearsal is killed once *@interrupted is set. */
int hs_guard_start(enum hs_guard_scope scope, struct hs_fifos *fifos,
		   const volatile sig_atomic_t *interrupted, struct hs_guard **out,
		   struct hs_err *err);
/* In the child, as the last step before exec. Returns 0, or -1 with errno set. */
int hs_guard_install(const struct hs_guard *guard);
/* Frees it. Returns the first thing that was refused ("connect to ..."), or NULL, for g_free(). */
char *hs_guard_stop(struct hs_guard *guard);
