/* Which of the events in a file of perf stat stand for which of a model's. */
#pragma once

#include "tma/model.h"
#include "tma/perf_stat.h"

/* How much of the model's event a file's event counts. */
enum hs_tma_part {
	HS_TMA_WHOLE,
	HS_TMA_USER_PART,
	HS_TMA_KERNEL_PART,
	HS_TMA_PARTS,
};

struct hs_tma_match {
	int unit;
	const struct hs_tma_event *event;
	enum hs_tma_part part;
	struct hs_tma_match *next; /* one encoding can have several names */
};

/* A formula must not mix modes, so only the events of the mode that has the most are used. */
struct hs_tma_matches {
	struct hs_tma_match **of_event; /* by the file's numbers; NULL if it is of no use */
	unsigned int mode;
	int covered; /* the model's counters that have a count */
	const char *of_other_mode; /* the name of one event that was left out, or NULL */
	GArray *candidates;
};

struct hs_tma_matches *hs_tma_matches_new(const struct hs_tma_model *model,
					  const struct hs_perf_stat *stat);
void hs_tma_matches_free(struct hs_tma_matches *matches);
HS_DEFINE_AUTO(hs_tma_matches, hs_tma_matches_free)
