/*
 * Runs one command several times, so that its effects happen once and every run starts from the
 * same files and input. All runs but the last are rehearsals, whose effects are thrown away.
 */
#pragma once

#include "tracee/child.h"

#define HS_REPEATABLE_REMEDY "if running the command several times does no harm, give --repeatable"

struct hs_runs;

/*
 * With @is_repeatable, rehearsals have real effects, except on what they inherit. Until
 * hs_runs_free(), SIGINT, SIGTERM and SIGHUP end a rehearsal at once, but let real effects finish.
 */
struct hs_runs *hs_runs_new(char **program, bool is_repeatable);
void hs_runs_free(struct hs_runs *runs);

/* Both give what the run's child must be spawned with. */
int hs_runs_begin_rehearsal(struct hs_runs *runs, const struct hs_child_setup **setup,
			    struct hs_err *err);
int hs_runs_begin_real(struct hs_runs *runs, const struct hs_child_setup **setup,
		       struct hs_err *err);
/* After a begin, whether that failed or not. Ends what a rehearsal left running. */
int hs_runs_end(struct hs_runs *runs, struct hs_err *err);

struct hs_runs_state {
	bool has_taken_effect; /* the real run has begun */
	int interruption; /* the signal, or 0 */
	const char *why_no_sandbox; /* NULL if there is one, or none is wanted */
	/* Of the last rehearsal. */
	const char *root; /* a path that leads to its root directory, until the next run begins */
	const char *refusal; /* the first thing that it was refused, such as "connect to ..." */
	const GByteArray *errors; /* the end of its stderr */
	int input; /* a file with what it read from a pipe or terminal on stdin, or -1 */
};

struct hs_runs_state hs_runs_state(const struct hs_runs *runs);
