/* Where a CPU cannot make cpuid fault, each is found in the process's memory and becomes a ud2. */
#pragma once

#include "tracee/remote.h"

#define HS_CPUID_CODE 0xa20f

/* In the private, executable mappings between two addresses. */
void hs_cpuid_trap(const struct hs_remote *remote, u64 start, u64 end);
/* As against a ud2 of the program's own. */
bool hs_cpuid_is_trap(pid_t tid, u64 address);
