/* The options that choose part of a recording. The input of each argp is a struct hs_filter. */
#pragma once

#include "capture/config.h"
#include "cli/command.h"
#include "profile/filter.h"

/* Each adds options to the one before, for commands that give them no meaning of their own. */

/* --workload, --task, --cpu and --container */
extern const struct argp hs_place_filter_argp;
/* --time */
extern const struct argp hs_part_filter_argp;
/* --cgroup */
extern const struct argp hs_filter_argp;
/* --pid and --comm */
extern const struct argp hs_process_filter_argp;

/* --event, on its own */
extern const struct argp hs_event_filter_argp;

/* For a command that also samples, but was given a file: its --cgroup is a filter, not a target. */
void hs_filter_take_cgroup(struct argp_state *state, struct hs_target *target,
			   struct hs_filter *filter);
