/*
 * Given the kernel's own BTF, libbpf would read and search megabytes anew for each object: a tenth
 * of a second of CPU time at every start.
 */
#pragma once

#include "base/types.h"

#define HS_KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* BTF with just the structures that bpf/kernel.h names, and their parts; or NULL. */
GBytes *hs_bpf_extract_types(GBytes *kernel);
/* The path of such an extract for the running kernel, or NULL. */
const char *hs_bpf_kernel_types(void);
