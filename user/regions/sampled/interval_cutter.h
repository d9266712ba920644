/*
 * Cuts one process's user-mode samples into intervals of equal work. Its threads are joined as
 * LoopPoint joins them: work counts over all, and each has its own part of the vector, so that
 * imbalance shows. Memory does not grow with the number of samples.
 */
#pragma once

#include "regions/model/regions.h"
#include "regions/sampled/process_survey.h"

struct hs_interval_cutter {
	const struct hs_surveyed_process *process;
	const struct hs_selection *selection;
	u64 length;
	size_t most_blocks; /* in one line of @text; the colder ones become one */

	GArray *intervals; /* of struct hs_interval_features */
	GArray *functions; /* per interval, as u32: the site id of the function it is most in */
	GString *text; /* the intervals as a .bb file */
	size_t shortened_lines;

	u64 filled; /* of the open interval */
	struct hs_u64map blocks; /* its work, by thread slot and site id */
	struct hs_u64map block_ids; /* in @text, by the same key */
	struct hs_u64map
		slots; /* a thread's slot + 1 by its serial; an exit frees it for the next */
	GArray *taken_slots; /* of bool */
	const struct hs_sites *sites;
};

struct hs_interval_cutter *hs_interval_cutter_new(const struct hs_surveyed_process *process,
						  const struct hs_sites *sites, u64 length,
						  const struct hs_selection *selection);
void hs_interval_cutter_free(struct hs_interval_cutter *cutter);
HS_DEFINE_AUTO(hs_interval_cutter, hs_interval_cutter_free)

/* An observer's event function; @cutter is its context. */
void hs_interval_cutter_add(void *cutter, const struct hs_event *event,
			    const struct hs_attribution *attribution);
/* Closes the last interval, which may be shorter. */
void hs_interval_cutter_finish(struct hs_interval_cutter *cutter);
