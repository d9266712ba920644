/* Reads what a simulator measured in each region. @name is for messages. */
#pragma once

#include "simulators/estimate/estimate.h"

#define HS_LARGEST_SHEET (4 << 20)
#define HS_MOST_SHEET_COLUMNS 1000
#define HS_LARGEST_OUTPUT (256 << 20)

/* Rows under a header with a "region" column, as a script writes or a spreadsheet saves them. */
int hs_results_add_sheet(struct hs_results *results, const char *name, const char *text,
			 size_t size, struct hs_err *err);

/* The one that wrote @text, or NULL. Here and below, @text is NUL-terminated. */
const struct hs_simulator *hs_simulator_of(const char *text);

/*
 * A simulator's output for region @id; one that is empty or unfinished leaves the region missing.
 * Each of @patterns, which may be NULL, becomes a column: the sum of the statistics that match.
 */
int hs_results_add_output(struct hs_results *results, const char *name, const char *text, u64 id,
			  char *const *patterns, struct hs_err *err);

/* The line that exported scripts add to a result: see HS_RESULT_LABEL. */
struct hs_result_label {
	struct hs_fingerprint regions;
	u64 region; /* or 0 */
};

bool hs_result_label(const char *text, struct hs_result_label *label);

/*
 * Fails if @text, from @path, is a result of other regions than those from @directory. Its label
 * decides; without one, the export that it lies in and the time at which it was written.
 */
int hs_result_check_owner(const struct hs_regions *regions, const char *directory, const char *path,
			  const char *text, struct hs_err *err);
