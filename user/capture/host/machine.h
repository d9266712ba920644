/* What this machine is. */
#pragma once

#include <sys/utsname.h>

#include "base/types.h"

struct hs_machine {
	struct utsname system;
	char cpu_name[128];
	char cpuid[64]; /* as Linux's event tables match it, such as GenuineIntel-6-9E-A */
	bool is_virtual;
	u32 online_cpus;
};

void hs_machine_read(struct hs_machine *machine);

/* The number in /proc/sys/kernel/@name, or @fallback. */
s64 hs_kernel_setting(const char *name, s64 fallback);
