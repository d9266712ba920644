/* The parts of a report that say where samples came from: workloads, cgroups and containers. */
#pragma once

#include "base/json_stream.h"
#include "export/report.h"

/* Adds `cgroups`, `containers` and `caveats` to the report's JSON. */
void hs_report_put_places(struct hs_json_stream *stream, const struct hs_report *report);
/* Prints what the reader has to know to believe the figures. */
void hs_report_print_caveats(FILE *out, const struct hs_report *report);
/* Prints each list only if it tells samples apart. */
void hs_report_print_places(FILE *out, const struct hs_report *report);
/* Ends a list of @count rows, if the report cuts it short. */
void hs_report_print_omitted(FILE *out, u32 count, const struct hs_report *report);

/* Those that the filter keeps, by ordinal. The list is the caller's to free. */
GList *hs_report_workloads(const struct hs_report *report);
/* The first two columns of a row. @percent may be NaN. */
void hs_report_print_share(FILE *out, double percent, u64 samples);
