/*
 * Finds the counts in the output of `perf stat -j`. That is often not JSON: perf prints decimal
 * commas, nan and tasks' names as they are, and some versions drop a comma or a closing brace
 * (tools/perf/util/stat-display.c). So this looks for "key" : value, between braces.
 */
#pragma once

#include "base/types.h"

#define HS_PERF_STAT_JSON_MAX_VALUE 512 /* longer ones are cut */

/* The values as text; empty where the object has none. */
struct hs_perf_stat_json_count {
	char value[HS_PERF_STAT_JSON_MAX_VALUE], event[HS_PERF_STAT_JSON_MAX_VALUE];
	char interval[HS_PERF_STAT_JSON_MAX_VALUE];
	char running_ns[HS_PERF_STAT_JSON_MAX_VALUE], percent[HS_PERF_STAT_JSON_MAX_VALUE];
	char place[HS_PERF_STAT_JSON_MAX_VALUE], cgroup[HS_PERF_STAT_JSON_MAX_VALUE];
	const char *position; /* of @value in the text */
};

bool hs_perf_stat_is_json(const char *text);
/* Reads the next object that has an event and its count, and moves @text past it. */
bool hs_perf_stat_json_next(const char **text, struct hs_perf_stat_json_count *count);
