/* The lines of a report that say what was sampled and where, and what could not be. */
#pragma once

#include "export/outline.h"
#include "profile/workload.h"

/* "HOST, CPU, N CPUs, Linux RELEASE", as far as it is known; "" if nothing is. */
char *hs_machine_text(const struct hs_session *session);

void hs_outline_sampling(struct hs_outline *outline, const struct hs_workload *workload);
