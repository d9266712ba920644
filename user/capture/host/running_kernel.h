/* Names the kernel's code in a perf.data from the running kernel, if that is the same boot. */
#pragma once

#include "profile/profile.h"

/* An observer's event function, whose context is the profile. */
void hs_running_kernel_notice(void *context, const struct hs_event *event,
			      const struct hs_attribution *attribution);
