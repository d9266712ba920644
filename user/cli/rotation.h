/* The options that bound a recording's size. */
#pragma once

#include "cli/command.h"
#include "record/recorder.h"

/* Its input is a struct hs_rotation. */
extern const struct argp hs_rotation_argp;

/* For ARGP_KEY_END: refuses an output that cannot take a recording, or that @rotation of them. */
void hs_check_output(struct argp_state *state, const char *path,
		     const struct hs_rotation *rotation);
/* Says what was written where. */
void hs_say_what_was_written(const struct hs_recorder *recorder, const char *path,
			     const struct hs_rotation *rotation);

/* Notices JIT names that come after a file with unnamed code was closed. Starts zeroed. */
struct hs_late_names {
	const struct hs_recorder *recorder;
	u64 first_unnamed_file; /* its number; 0 while there is none */
	bool have_come;
};

void hs_late_names_watch(struct hs_late_names *names, struct hs_aggregator *aggregator,
			 const struct hs_recorder *recorder);
void hs_late_names_warn(const struct hs_late_names *names);
