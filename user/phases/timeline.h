/*
 * A task's phases, found as its intervals arrive. An interval joins the phase it resembles. One
 * that resembles none is held back: if those after it are like it, they found a new phase;
 * if not, it was a transition, and is counted with its neighbour.
 * When the task ends, its phases are found again with hindsight, and lettered anew.
 */
#pragma once

#include "phases/interval_log.h"
#include "phases/signature.h"
#include "profile/tasks.h"

#define HS_MAX_PHASES 52 /* a letter each */

struct hs_phase {
	char label;
	struct hs_interval sum; /* of all its intervals */
	struct hs_signature signature; /* of those that resembled it */
	/* HS_TALLY_COUNTS of the intervals whose two neighbours are in this phase too. */
	struct hs_u64map steady_counts;
};

/* A stretch of time in one phase. The task may have slept in between. */
struct hs_span {
	u64 start_ns, end_ns;
	u64 samples;
	const struct hs_phase *phase;
};

struct hs_timeline {
	GPtrArray *phases; /* of struct hs_phase, in order of appearance */
	GArray *spans; /* of struct hs_span; neighbours differ in phase */

	struct hs_interval held;
	struct hs_signature held_signature, scratch;
	u32 held_count;
	struct hs_u64map last_counts; /* of the last interval, unless it began its span */

	struct hs_interval_log *log; /* for hindsight; NULL once it would lack an interval */
	bool is_finished;
};

struct hs_timeline *hs_timeline_new(void);
void hs_timeline_free(struct hs_timeline *timeline);
HS_DEFINE_AUTO(hs_timeline, hs_timeline_free)

void hs_timeline_add(struct hs_timeline *timeline, const struct hs_interval *interval,
		     const struct hs_sites *sites);
/* The task or the recording has ended: places @rest, however short, and what was held back. */
void hs_timeline_finish(struct hs_timeline *timeline, const struct hs_interval *rest,
			const struct hs_sites *sites);
void hs_timeline_forget_spans_before(struct hs_timeline *timeline, u64 time_ns);

/* What is added to a phase's sum afterwards must be added to this too, unless it is NULL. */
struct hs_interval *hs_timeline_logged_at(const struct hs_timeline *timeline, u64 time_ns);

/* That of the last span, or NULL. */
const struct hs_phase *hs_timeline_current(const struct hs_timeline *timeline);
/* Adds all that @task has tallied, in every phase and in none yet, to @sum. */
void hs_task_sum(const struct hs_task *task, struct hs_interval *sum);
