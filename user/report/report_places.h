/* The parts of a report that say where samples came from: workloads, cgroups and containers. */
#pragma once

#include "base/json_stream.h"
#include "report/outline.h"
#include "report/report.h"

/* Adds `cgroups`, `containers` and `caveats` to the report's JSON. */
void hs_report_put_places(struct hs_json_stream *stream, const struct hs_report *report);
/* Adds what the reader has to know to believe the figures. */
void hs_report_outline_caveats(struct hs_outline *outline, const struct hs_report *report);
/* Adds each list only if it tells samples apart. */
void hs_report_outline_places(struct hs_outline *outline, const struct hs_report *report);

/* Those that the filter keeps, by ordinal. The list is the caller's to free. */
GList *hs_report_workloads(const struct hs_report *report);
