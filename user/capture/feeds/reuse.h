/* Reuse events from the module's watchpoints, beside whichever source gives the samples. */
#pragma once

#include "capture/capture.h"

#define HS_DEFAULT_REUSE_PERIOD 100003 /* prime, so as not to fall in step with a loop */

/* A zeroed field takes its default. */
struct hs_reuse_config {
	u64 period;
	u32 watchpoints;
};

/* Chooses the events, or names all that this machine and user lack. */
int hs_reuse_plan(const struct hs_reuse_config *config, struct hwsamp_watch *plan,
		  struct hs_err *err);
/* Fails unless a trial of the plan's first event delivers data addresses. */
int hs_reuse_try(const struct hwsamp_watch *plan, struct hs_err *err);
/* Before the capture starts. */
int hs_reuse_add_feed(struct hs_capture *capture, const struct hwsamp_watch *plan,
		      struct hs_err *err);
