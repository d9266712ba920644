/*
 * The processes of a command. While hwsamp is a subreaper they are all its descendants, daemons
 * too. It may have other children, which a shell started before it became hwsamp by exec.
 */
#pragma once

#include "base/types.h"

/* Whether task @tid descends from us, and has a seccomp filter that we have not. */
bool hs_is_guarded_descendant(int tid);
void hs_kill_guarded_descendants(void);
/* Kills them until none is left, and reaps them. */
void hs_end_guarded_descendants(void);

bool hs_descendant_runs(void);
/* The CPU time of all descendants, with that of the children that they have reaped. */
u64 hs_descendants_cpu_ns(void);
/* Whether a descendant is blocked reading the pipe @fd, or all are blocked and one polls. */
bool hs_descendant_awaits(int fd);
