/* The numbered runs of the user's command. The last is real, and the others are rehearsals. */
#pragma once

#include "capture/config.h"
#include "regions/sampled/request.h"
#include "tracee/cpu_mask.h"
#include "tracee/isolation/runs.h"

struct hs_run_series {
	const struct hs_regions_request *request;
	const char *workspace;
	char *recording; /* in there */
	struct hs_runs *runs;
	int run, run_count;
	struct hs_cpu_mask *mask; /* for the rehearsals; or NULL */
	bool has_misbehaved; /* in the last run, as against a failure of our own */
};

void hs_series_init(struct hs_run_series *command, const struct hs_regions_request *request,
		    const char *workspace);
void hs_series_release(struct hs_run_series *command);

/* Spawns @target and sees it to its end. It fails with ECANCELED if the command misbehaves. */
typedef int hs_run_function(void *context, const struct hs_target *target, struct hs_err *err);

int hs_series_run(struct hs_run_series *command, const char *purpose, hs_run_function *function,
		  void *context, struct hs_err *err);
/* A run function whose context is the command. */
hs_run_function hs_series_run_plainly;

/*
 * Whoever asks for regions expects the command's work to be done, even if there can be none. So
 * this runs it for real, unless that has happened, and adds to @err what a rehearsal was denied.
 */
void hs_series_finish_after(struct hs_run_series *command, struct hs_err *err);

/* Fails with ECANCELED unless @status is the one that was expected. */
int hs_series_check_status(const struct hs_run_series *command, int status, struct hs_err *err);
