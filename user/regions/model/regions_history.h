/*
 * Which regions a directory held when: regions.history, with a line for each change. It tells
 * whose a result is, where the result itself does not say.
 */
#pragma once

#include "base/draft.h"
#include "regions/model/regions.h"

#define HS_HISTORY_FILE "regions.history"
#define HS_NO_REGIONS "none"

/* Adds to @draft that the regions with the fingerprint @ended, or HS_NO_REGIONS, end now. */
int hs_regions_history_add(struct hs_draft *draft, const char *ended, struct hs_err *err);

/* The fingerprint that @directory had at @time, for g_free(); NULL if it is the present one. */
char *hs_regions_history_at(const char *directory, struct timespec time);
