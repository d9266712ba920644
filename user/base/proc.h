/* What /proc says of a task. The formats are those of proc(5). */
#pragma once

#include "base/types.h"

/* The last number on the line of @text that starts with @label, as in "\nTgid:"; or 0. */
u64 hs_proc_field(const char *text, const char *label, int base);
/* The same of /proc/@tid/status. */
u64 hs_proc_status(int tid, const char *label, int base);
/* The letter of the thread's state, such as R, D or Z. X if it is gone. */
char hs_proc_state(int tid);

/* Each returns a GArray of int, which is empty if the process is gone. */
GArray *hs_proc_numbered_entries(const char *directory);
GArray *hs_proc_threads(int pid);
/* Appends to a GArray of int the processes that this one thread has forked. */
void hs_proc_add_children(GArray *children, int pid, int tid);

/* open() of a formatted path, with O_CLOEXEC. */
__attribute__((format(printf, 2, 3))) int hs_proc_open(int flags, const char *path_format, ...);
