/* The cgroup v2 hierarchy. */
#pragma once

#include "base/error.h"

/* Opens a cgroup's directory, or its name as in /proc/PID/cgroup. Returns a descriptor. */
int hs_cgroup_open(const char *path, struct hs_err *err);

struct hs_cgroup_names;

/* @removed_fd is the BPF map that keeps the paths of removed cgroups. */
struct hs_cgroup_names *hs_cgroup_names_new(int removed_fd);
void hs_cgroup_names_free(struct hs_cgroup_names *names);
/* The name, as in /proc/PID/cgroup, of the cgroup with this id; "/[cgroup ID]" if it has none. */
const char *hs_cgroup_name(struct hs_cgroup_names *names, u64 id);
