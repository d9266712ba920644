#pragma once

#include "base/types.h"

/* Takes the next range off a list such as "0-7,16", in which sysfs gives CPUs and bits. */
bool hs_next_range(const char **list, u64 *first, u64 *last);

/* The CPUs of a list such as "0-11,16-27", as a GArray of int. */
GArray *hs_cpus_parse(const char *list);
/* Those that are "online", "present" or "possible". */
GArray *hs_cpus_read(const char *state);
/* One more than the highest possible CPU. */
int hs_cpus_limit(void);

/* A descriptor that is readable when a CPU has changed state, or -1. */
int hs_cpus_watch(void);
/* Takes the next change off @watch_fd. Returns false when there is none. */
bool hs_cpus_next_change(int watch_fd, int *cpu, bool *online);
