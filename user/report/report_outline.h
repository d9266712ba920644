/* What the text report and the page both say. */
#pragma once

#include "report/outline.h"
#include "report/report.h"

/* What was measured, where, and how far it can be trusted. */
void hs_report_outline_overview(struct hs_outline *outline, const struct hs_report *report);
/* Shares by workload, cgroup, task, object, function and block; branches and loads. */
void hs_report_outline_shares(struct hs_outline *outline, const struct hs_report *report);

/* Those that work and have samples of their main event, the busiest first. */
GPtrArray *hs_report_tasks(const struct hs_profile *profile);
/* "main 61%, memcpy 9%". Untrusted text, for g_free(). */
char *hs_report_phase_functions(const struct hs_profile *profile, const struct hs_phase *phase);
