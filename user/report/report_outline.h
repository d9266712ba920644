/* What the text report and the page both say. */
#pragma once

#include "hotspots/call_tree.h"
#include "report/outline.h"
#include "report/report.h"

/* What was measured, where, and how far it can be trusted. */
void hs_report_outline_overview(struct hs_outline *outline, const struct hs_report *report);
/* Tables of shares. Where each command is one task, the first only repeats the second. */
void hs_report_outline_commands(struct hs_outline *outline, const struct hs_profile *profile,
				bool only_if_it_sums);
void hs_report_outline_tasks_and_objects(struct hs_outline *outline,
					 const struct hs_report *report);
void hs_report_outline_functions(struct hs_outline *outline, const struct hs_profile *profile);
/* Each adds nothing to a run that was recorded without it. */
void hs_report_outline_calls(struct hs_outline *outline, struct hs_frames *frames,
			     const struct hs_run_part *run);
void hs_report_outline_off_cpu(struct hs_outline *outline, struct hs_frames *frames,
			       const struct hs_run_part *run);

/* Those that work and have samples of their main event, the busiest first. */
GPtrArray *hs_report_tasks(const struct hs_profile *profile);
/* "main 61%, memcpy 9%". Untrusted text, for g_free(). */
char *hs_report_phase_functions(const struct hs_profile *profile, const struct hs_phase *phase);
