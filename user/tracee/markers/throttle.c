/*
 * A token bucket: CPU time earns credit at HITS_PER_NS, and each hit spends one. While the credit
 * is overdrawn, counters are retired, first those with the most hits for the samples that they
 * stand for. One stays, however hot, if a thread would otherwise run several slices in a row with
 * no counter that is as fit for a marker, because no region could begin or end there.
 */
#include "tracee/markers/throttle.h"

#define HITS_PER_NS 0.09 /* a hit takes one to two nanoseconds */
#define ADVANCE 0.1 /* the share of a whole run's hits that may be spent ahead of time */
#define NEGLIGIBLE 0.005 /* a share of the budget that is not worth a counter */
#define BUSY 0.03 /* a function's share of the samples */
#define NEIGHBOURS 8
#define WINDOW 512 /* slices */
#define WINDOW_WORDS (WINDOW / 64)
#define LEAST_SLICES 16
/* A thread's slices in a row that may be left without a possible boundary. */
#define LONGEST_GAP 3

struct window_slice {
	u32 thread;
	int previous; /* of the same thread, or -1 */
	bool has_next;
};

struct hs_throttle {
	struct hs_counter *counters;
	u32 count;
	double credit; /* in hits */
	u64 cpu_ns; /* of the window, as is all below */
	u32 slice_count;
	struct window_slice slices[WINDOW];
	u64 hits[HS_MAX_COUNTERS];
	bool was_judged[HS_MAX_COUNTERS];
	u64 seen_in[HS_MAX_COUNTERS][WINDOW_WORDS]; /* a bit for each slice */
};

struct hs_throttle *hs_throttle_new(struct hs_counter *counters, u32 count, u64 expected_ns)
{
	struct hs_throttle *throttle = g_new0(struct hs_throttle, 1);

	throttle->counters = counters;
	throttle->count = count;
	throttle->credit = ADVANCE * HITS_PER_NS * expected_ns;
	return throttle;
}

void hs_throttle_free(struct hs_throttle *throttle)
{
	g_free(throttle);
}

static bool is_active(const struct hs_throttle *throttle, u32 counter)
{
	return counter < throttle->count && throttle->hits[counter] &&
	       !throttle->counters[counter].retired;
}

/* Returns the window's hits beyond the budget. */
static double charge_window(struct hs_throttle *throttle)
{
	double excess = -HITS_PER_NS * throttle->cpu_ns;

	for (u32 i = 0; i < throttle->count; i++) {
		if (throttle->counters[i].use == HS_COUNTER_SPIN)
			throttle->hits[i] = 0;
		excess += is_active(throttle, i) ? throttle->hits[i] : 0;
	}
	throttle->credit -= excess;
	return excess;
}

static void clear_window(struct hs_throttle *throttle)
{
	throttle->cpu_ns = throttle->slice_count = 0;
	memset(throttle->hits, 0, sizeof(throttle->hits));
	memset(throttle->was_judged, 0, sizeof(throttle->was_judged));
	memset(throttle->seen_in, 0, throttle->count * sizeof(throttle->seen_in[0]));
}

void hs_throttle_observe(struct hs_throttle *throttle, const struct hs_slice *slice)
{
	if (throttle->slice_count == WINDOW) {
		charge_window(throttle);
		clear_window(throttle);
	}
	u32 index = throttle->slice_count++;
	int previous = (int)index - 1;

	while (previous >= 0 && throttle->slices[previous].thread != slice->thread)
		previous--;
	if (previous >= 0)
		throttle->slices[previous].has_next = true;
	throttle->slices[index] = (struct window_slice){ slice->thread, previous, false };
	throttle->cpu_ns += slice->cpu_ns;
	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++) {
		throttle->hits[hit->counter] += hit->count;
		throttle->seen_in[hit->counter][index / 64] |= UINT64_C(1) << index % 64;
	}
}

/* A gap that reaches an end of the window may be the tip of a whole phase. */
static bool leaves_long_gap(const struct hs_throttle *throttle, const u64 *uncovered)
{
	u8 gaps[WINDOW];

	for (u32 i = 0; i < throttle->slice_count; i++) {
		const struct window_slice *slice = &throttle->slices[i];

		gaps[i] = 0;
		if (!(uncovered[i / 64] >> i % 64 & 1))
			continue;
		if (slice->previous < 0 || !slice->has_next || gaps[slice->previous] == LONGEST_GAP)
			return true;
		gaps[i] = gaps[slice->previous] + 1;
	}
	return false;
}

/* Whether counters that are no worse as markers are hit in nearly all the slices of this one. */
static bool can_be_spared(const struct hs_throttle *throttle, u32 counter)
{
	enum hs_counter_use use = throttle->counters[counter].use;
	u64 alone[WINDOW_WORDS];

	memcpy(alone, throttle->seen_in[counter], sizeof(alone));
	for (u32 i = 0; i < throttle->count; i++)
		if (i != counter && is_active(throttle, i) && throttle->counters[i].use <= use)
			for (int word = 0; word < WINDOW_WORDS; word++)
				alone[word] &= ~throttle->seen_in[i][word];
	return !leaves_long_gap(throttle, alone);
}

/* Whether they share three quarters of the slices in which either is hit (the Jaccard index). */
static bool run_together(const struct hs_throttle *throttle, u32 a, u32 b)
{
	const u64 *first = throttle->seen_in[a], *second = throttle->seen_in[b];
	int both = 0, either = 0;

	for (int word = 0; word < WINDOW_WORDS; word++) {
		both += __builtin_popcountll(first[word] & second[word]);
		either += __builtin_popcountll(first[word] | second[word]);
	}
	return 4 * both >= 3 * either;
}

static int nearest_companion(const struct hs_throttle *throttle, u32 counter, u64 least_hits,
			     u32 reach)
{
	for (u32 step = 2; step < 2 * reach; step++) {
		u32 other = step % 2 ? counter + step / 2 : counter - step / 2;

		if (is_active(throttle, other) && throttle->hits[other] >= least_hits &&
		    run_together(throttle, counter, other))
			return other;
	}
	return -1;
}

/* A neighbour stands for this one's code from now on: if possible, the loop around it. */
static void retire(struct hs_throttle *throttle, u32 counter)
{
	struct hs_counter *counters = throttle->counters;
	int heir = nearest_companion(throttle, counter, throttle->hits[counter] / 16, NEIGHBOURS);

	if (heir < 0)
		heir = nearest_companion(throttle, counter, 0, throttle->count);
	counters[counter].retired = true;
	if (heir < 0)
		return;
	counters[counter].heir = heir + 1;
	counters[heir].samples += counters[counter].samples;
	counters[heir].instructions +=
		counters[counter].instructions * throttle->hits[counter] / throttle->hits[heir];
	counters[heir].epochs |= counters[counter].epochs;
}

/*
 * The counters that are active beside this one now may fall silent in a later phase. The
 * sampling run has seen those phases: was this the only one of a busy function in any of them?
 */
static bool is_needed_later(const struct hs_throttle *throttle, u32 index)
{
	const struct hs_counter *counter = &throttle->counters[index];
	u64 alone = counter->epochs;
	double samples = 0, all_samples = 0;

	for (u32 i = 0; i < throttle->count; i++) {
		const struct hs_counter *other = &throttle->counters[i];

		if (other->retired)
			continue;
		all_samples += other->samples;
		if (!hs_same_function(other, counter))
			continue;
		samples += other->samples;
		alone &= i == index ? alone : ~other->epochs;
	}
	return samples > BUSY * all_samples && alone & alone >> 1;
}

/* The counter with the most hits for the time that it accounts for, or -1. */
static int worst_value(const struct hs_throttle *throttle)
{
	double least = NEGLIGIBLE * HITS_PER_NS * throttle->cpu_ns, worst = 0;
	int found = -1;

	for (u32 i = 0; i < throttle->count; i++) {
		double price = throttle->hits[i] / (throttle->counters[i].samples + 2);

		if (is_active(throttle, i) && !throttle->was_judged[i] &&
		    throttle->hits[i] > least && price > worst) {
			worst = price;
			found = i;
		}
	}
	return found;
}

bool hs_throttle_decide(struct hs_throttle *throttle)
{
	if (throttle->slice_count < LEAST_SLICES)
		return false;
	double excess = charge_window(throttle);
	bool retired = false;

	for (int i; throttle->credit < 0 && excess > 0 && (i = worst_value(throttle)) >= 0;) {
		bool affordable = throttle->hits[i] < HITS_PER_NS * throttle->cpu_ns;

		if (can_be_spared(throttle, i) && !(affordable && is_needed_later(throttle, i))) {
			retire(throttle, i);
			excess -= throttle->hits[i];
			retired = true;
		}
		throttle->was_judged[i] = true;
	}
	clear_window(throttle);
	return retired;
}
