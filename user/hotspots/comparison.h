/* Two recordings, function by function. They may be of different builds. */
#pragma once

#include "base/error.h"
#include "hotspots/groups.h"
#include "hotspots/significance.h"

/* A profile with a site for each instruction, and the groups from hs_comparison_groups() that have
 * observed it. */
struct hs_compared {
	const char *path;
	const struct hs_profile *profile;
	const struct hs_groups *groups;
};

struct hs_function_change {
	struct hs_change change;
	char *name; /* untrusted; NULL if it has none */
	bool has_start; /* if it has neither, it is all the unnamed code of its object */
	u64 start;
	const char *objects[HS_SIDES]; /* NULL where it has no samples */
};

struct hs_comparison {
	struct hs_compared sides[HS_SIDES];
	struct hs_experiment experiment;
	enum hs_unit unit;
	double totals[HS_SIDES]; /* of a run */
	double drift; /* see hs_judge_changes() */
	GPtrArray *functions; /* of struct hs_function_change, the largest change first */
	GArray *warnings; /* of struct hs_err */
};

struct hs_groups *hs_comparison_groups(void);
/* A @noise of NaN chooses one for the event. The result borrows from @sides' profiles. */
int hs_compare(const struct hs_compared sides[HS_SIDES], double noise, struct hs_comparison **out,
	       struct hs_err *err);
void hs_comparison_free(struct hs_comparison *comparison);
HS_DEFINE_AUTO(hs_comparison, hs_comparison_free)
