/*
 * The loop: pulls events from a capture or a file, feeds the profile and the observers, and finds
 * each task's phases. All of it runs in the caller's thread, inside hs_aggregator_run_until().
 */
#pragma once

#include "phases/timeline.h"
#include "profile/filter.h"
#include "trace/input.h"

struct hs_capture;
struct hs_top_down;

/* Whoever needs more of the events than the profile keeps. Every function is optional. */
struct hs_observer {
	void *context;
	/* After the profile has taken the event, and before it can close an interval. */
	void (*event)(void *context, const struct hs_event *event,
		      const struct hs_attribution *attribution);
	/* After each batch of events; live, also when there were none. An error ends the run. */
	int (*batch_done)(void *context, bool is_last, struct hs_err *err);
};

struct hs_aggregator_options {
	bool finds_phases;
	/* Tasks that exited, and spans that ended, longer ago are forgotten. 0 keeps them all. */
	u64 history_ns;
	const char *symfs; /* where binaries and their debug files are */
	bool lacks_code; /* the recording was made without, so it is read as a perf.data is */
	struct hs_filter filter; /* its lists are borrowed */
};

struct hs_aggregator {
	struct hs_aggregator_options options;
	struct hs_profile *profile;
	struct hs_capture *capture; /* one of these two is set */
	struct hs_input *input;
	struct hs_jit_files *jit_files; /* of a perf.data; else NULL */
	GArray *observers;
	struct hs_top_down *top_down; /* see top_down.h */
	const struct hs_event *unread; /* taken from the input, but later than was asked for */
	u64 batches, next_pruning_ns;
	u64 filtered_samples;
	bool has_filter, has_jit_names;
	bool has_ended;
};

int hs_aggregator_open_file(const char *path, const struct hs_aggregator_options *options,
			    struct hs_aggregator **out, struct hs_err *err);
/* Both take their first argument. The capture is started by the caller. */
struct hs_aggregator *hs_aggregator_of_input(struct hs_input *input,
					     const struct hs_aggregator_options *options);
struct hs_aggregator *hs_aggregator_of_capture(struct hs_capture *capture,
					       const struct hs_aggregator_options *options);
void hs_aggregator_free(struct hs_aggregator *aggregator);
HS_DEFINE_AUTO(hs_aggregator, hs_aggregator_free)

void hs_aggregator_observe(struct hs_aggregator *aggregator, struct hs_observer observer);

/*
 * Takes a file's events up to @time_ns. Live, samples until the clock reaches it, a signal is
 * handled, or @wake_fd (or -1) is readable. Afterwards @has_ended says whether that was all.
 */
int hs_aggregator_run_until(struct hs_aggregator *aggregator, u64 time_ns, int wake_fd,
			    struct hs_err *err);
/* Reads the rest of a file; or stops a capture, and takes what its rings still hold. */
int hs_aggregator_finish(struct hs_aggregator *aggregator, struct hs_err *err);
