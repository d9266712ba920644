/*
 * The loop: pulls events from a capture or a file, feeds the profile and the observers, and finds
 * each task's phases. All of it runs in the caller's thread, inside hs_aggregator_run_until().
 */
#pragma once

#include <signal.h>

#include "phases/timeline.h"
#include "profile/filter.h"
#include "trace/input.h"

/* For a run that only records: long enough for the last samples of a task that has exited. */
#define HS_RECORDING_HISTORY_NS (200 * HS_NS_PER_MS)

struct hs_capture;

/* Whoever needs more of the events than the profile keeps. Every function is optional. */
struct hs_observer {
	void *context;
	/* After the profile has taken the event, and before it can close an interval. */
	void (*event)(void *context, const struct hs_event *event,
		      const struct hs_attribution *attribution);
	/* After each batch of events; live, also when there were none. An error ends the run. */
	int (*batch_done)(void *context, bool is_last, struct hs_err *err);
	/* When the aggregator is freed, after its capture has stopped. */
	void (*free)(void *context);
	bool needs_no_samples; /* so @event may be spared them */
};

struct hs_aggregator_options {
	bool finds_phases;
	/* Tasks that exited, and spans that ended, longer ago are forgotten. 0 keeps them all. */
	u64 history_ns;
	const char *symfs; /* where binaries and their debug files are */
	/* Live: symbols, lines and code bytes are not read. A file made so is read as perf.data is.
	 */
	bool lacks_code;
	bool skips_vectors; /* and basic blocks; but phases, if they are to be found, need both */
	bool skips_annotations; /* the samples of each instruction */
	struct hs_filter filter; /* its lists are borrowed */
};

struct hs_aggregator {
	struct hs_aggregator_options options;
	struct hs_profile *profile;
	struct hs_capture *capture; /* one of these two is set */
	struct hs_input *input;
	struct hs_jit_files *jit_files; /* of a perf.data; else NULL */
	struct hs_unwinder *unwinder; /* NULL until it is needed */
	struct hs_switches *switches; /* likewise */
	GArray *observers;
	const volatile sig_atomic_t *stop;
	bool samples_are_observed;
	const struct hs_event *unread; /* taken from the input, but later than was asked for */
	u64 batches, next_pruning_ns, deadline_ns;
	u64 filtered_samples;
	bool has_filter, has_jit_names;
	bool has_ended;
};

int hs_aggregator_open_file(const char *path, const struct hs_aggregator_options *options,
			    struct hs_aggregator **out, struct hs_err *err);
/* Both take their first argument. */
struct hs_aggregator *hs_aggregator_of_input(struct hs_input *input,
					     const struct hs_aggregator_options *options);
struct hs_aggregator *hs_aggregator_of_capture(struct hs_capture *capture,
					       const struct hs_aggregator_options *options);
void hs_aggregator_free(struct hs_aggregator *aggregator);
HS_DEFINE_AUTO(hs_aggregator, hs_aggregator_free)

void hs_aggregator_observe(struct hs_aggregator *aggregator, struct hs_observer observer);

/* Starts the capture, to run for @duration_ns (0: any time), or until *@stop (or NULL) is set. */
int hs_aggregator_start(struct hs_aggregator *aggregator, u64 duration_ns,
			const volatile sig_atomic_t *stop, struct hs_err *err);

/*
 * Takes a file's events up to @time_ns. Live, samples until the clock reaches it, the run is
 * over, or @wake_fd (or -1) is readable. Afterwards @has_ended says whether that was all.
 */
int hs_aggregator_run_until(struct hs_aggregator *aggregator, u64 time_ns, int wake_fd,
			    struct hs_err *err);
/* Reads the rest of a file; or stops a capture, and takes what its rings still hold. */
int hs_aggregator_finish(struct hs_aggregator *aggregator, struct hs_err *err);
