/* Tells when all the processes or threads that sampling waits for have exited. */
#pragma once

#include "capture/scope.h"
#include "capture/sink.h"

/* Zeroed, it never comes. */
struct hs_target_end {
	GArray *pidfds;
	GArray *tids; /* a thread has no pidfd before Linux 6.9, so /proc is asked at each drain */
};

/* Waits for the process @child_pid or, if that is 0, for what the scope names. */
int hs_target_end_open(struct hs_target_end *end, const struct hs_scope *scope, int child_pid,
		       const struct hs_sink *sink, struct hs_err *err);
bool hs_target_end_has_come(struct hs_target_end *end);
void hs_target_end_close(struct hs_target_end *end);
