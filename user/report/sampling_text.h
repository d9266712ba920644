/* The lines of a report that say what was sampled and where, and what could not be. */
#pragma once

#include "profile/workload.h"
#include "report/outline.h"

/* "HOST, CPU, N CPUs, Linux RELEASE", as far as it is known; "" if nothing is. */
char *hs_machine_text(const struct hs_session *session);

void hs_outline_sampling(struct hs_outline *outline, const struct hs_workload *workload);
