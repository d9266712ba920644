/*
 * Three things move a function's cost when the program has not changed.
 *
 * Sampling: its samples are taken as a Poisson count. Given their sum, how two such counts divide
 * is binomial, which gets the likelihood-ratio test (G-test) with a continuity correction.
 * Drift: the machine is faster or slower for all. It is read off the other functions, as a median,
 * which a few real changes do not pull along.
 * Noise: caches and a core's other thread treat some code worse than the rest. One run cannot show
 * how much, so a change has to pass a set margin, which is wider where the same code is seen to
 * stall differently. Repeated runs do show it, and get Welch's t-test.
 *
 * Hundreds of functions are tested at once, so Bonferroni's bound shares one chance of error among
 * those that have samples enough to pass at all.
 */
#include "hotspots/significance.h"

#include <math.h>

#define FALSE_ALARMS 0.05 /* of comparisons in which nothing changed */
#define LEAST_SAMPLES 10 /* on both sides together */
#define LEAST_WITNESS_SAMPLES 5 /* on each side */
#define MOST_WITNESSES 64
/* Standard deviations of a log ratio, which only weigh the witnesses and the guess of no drift. */
#define USUAL_NOISE 0.05
#define USUAL_DRIFT 0.15

/* A function that tells of drift. */
struct witness {
	const struct hs_change *change; /* NULL for the guess that there is none */
	double log_ratio, weight;
};

/* For whole degrees of freedom, the distribution is a finite series in the cosine of an angle. */
double hs_student_tails(double t, u32 degrees)
{
	double angle = atan(fabs(t) / sqrt(degrees)), cosine = cos(angle);
	double term = degrees % 2 ? cosine : 1, sum = 0;

	for (u32 power = degrees % 2; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return 1 - (degrees % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

HS_DEFINE_ORDER(by_falling_weight, struct witness, HS_COMPARE(b->weight, a->weight))
HS_DEFINE_ORDER(by_ratio, struct witness, HS_COMPARE(a->log_ratio, b->log_ratio))

static GArray *call_witnesses(const GPtrArray *changes)
{
	GArray *witnesses = g_array_new(FALSE, FALSE, sizeof(struct witness));
	struct witness guess = { NULL, 0, 1 / (USUAL_DRIFT * USUAL_DRIFT) };

	hs_for_each(const struct hs_change, change, changes) {
		const struct hs_cost *before = &change->cost[HS_BEFORE];
		const struct hs_cost *after = &change->cost[HS_AFTER];

		if (MIN(before->samples, after->samples) < LEAST_WITNESS_SAMPLES ||
		    change->stall_shift)
			continue;
		struct witness witness = { change, log(after->mean / before->mean),
					   1 / (1.0 / before->samples + 1.0 / after->samples +
						USUAL_NOISE * USUAL_NOISE) };

		g_array_append_val(witnesses, witness);
	}
	g_array_sort(witnesses, by_falling_weight);
	g_array_set_size(witnesses, MIN(witnesses->len, MOST_WITNESSES));
	g_array_sort(g_array_append_val(witnesses, guess), by_ratio);
	return witnesses;
}

/* A log ratio: the weighted median of all witnesses but @judged, which may be NULL. */
static double drift_without(const struct hs_experiment *experiment, const GArray *witnesses,
			    const struct hs_change *judged)
{
	double most = log1p(experiment->most_drift), left = 0, drift = 0;

	hs_for_each(const struct witness, witness, witnesses)
		left += judged && witness->change == judged ? 0 : witness->weight / 2;
	hs_for_each(const struct witness, witness, witnesses) {
		if (left <= 0 || (judged && witness->change == judged))
			continue;
		left -= witness->weight;
		drift = witness->log_ratio;
	}
	return CLAMP(drift, -most, most);
}

/* What one sample adds to the side's mean. Periods vary, and a few short ones must not count. */
static double step_of(const struct hs_experiment *experiment, const struct hs_change *change,
		      enum hs_side side)
{
	const struct hs_cost *cost = &change->cost[side];

	return fmax(experiment->period[side] / experiment->runs[side],
		    cost->mean / MAX(cost->samples, 1));
}

/* The chance that sampling alone leaves After so far beyond @ratio times Before, or as far short.
 */
static double sampling_chance(const struct hs_experiment *experiment,
			      const struct hs_change *change, double ratio)
{
	double before_step = step_of(experiment, change, HS_BEFORE);
	double after_step = step_of(experiment, change, HS_AFTER);
	double after = change->cost[HS_AFTER].mean / after_step;
	double both = change->cost[HS_BEFORE].mean / before_step + after;
	double expected = both * ratio * before_step / (ratio * before_step + after_step);

	if (fabs(after - expected) <= 0.5)
		return 1;
	after -= copysign(0.5, after - expected);
	return erfc(sqrt(fmax(after * log(after / expected) +
				      (both - after) * log((both - after) / (both - expected)),
			      0)));
}

static double single_run_chance(const struct hs_experiment *experiment,
				const struct hs_change *change, double drift)
{
	double log_ratio = log(change->cost[HS_AFTER].mean) - log(change->cost[HS_BEFORE].mean);
	double sign = copysign(1, log_ratio), margin = log1p(experiment->noise);
	/* Stalls that land on half of the instructions add twice the share that they move. */
	double stalls = fmin(2 * change->stall_shift, log1p(experiment->most_drift));

	/* Drift the other way hides a change, but makes none of a function that stood still. */
	if (sign * log_ratio - fmax(sign * drift, -margin / 2) <= margin + stalls)
		return 1;
	double explained = fmin(fmax(sign * drift, 0) + stalls, sign * log_ratio);

	return sampling_chance(experiment, change, exp(sign * explained));
}

static double repeated_runs_chance(const struct hs_experiment *experiment,
				   const struct hs_change *change)
{
	double before = change->cost[HS_BEFORE].mean, after = change->cost[HS_AFTER].mean;
	double variance = 0, inverse_degrees = 0,
	       by_sampling = sampling_chance(experiment, change, 1);

	if (fabs(log(after) - log(before)) <= log1p(experiment->noise))
		return 1;
	for (int side = 0; side < HS_SIDES; side++) {
		const struct hs_cost *cost = &change->cost[side];
		double runs = experiment->runs[side];
		double part = fmax(cost->squares / runs - cost->mean * cost->mean, 0) / (runs - 1);

		variance += part;
		inverse_degrees += part * part / (runs - 1);
	}
	if (inverse_degrees <= 0)
		return by_sampling;
	return fmax(by_sampling, hs_student_tails((after - before) / sqrt(variance),
						  lround(variance * variance / inverse_degrees)));
}

static bool is_testable(const struct hs_change *change)
{
	return change->cost[HS_BEFORE].samples + change->cost[HS_AFTER].samples >= LEAST_SAMPLES;
}

double hs_judge_changes(const struct hs_experiment *experiment, const GPtrArray *changes)
{
	g_autoptr(GArray) witnesses = call_witnesses(changes);
	bool is_repeated = hs_experiment_is_repeated(experiment);
	u32 tests = 0;

	hs_for_each(const struct hs_change, change, changes)
		tests += is_testable(change);
	hs_for_each(struct hs_change, change, changes) {
		if (!is_testable(change) || fabs(hs_change_amount(change)) < change->least)
			continue;
		double chance =
			is_repeated
				? repeated_runs_chance(experiment, change)
				: single_run_chance(experiment, change,
						    drift_without(experiment, witnesses, change));

		change->is_significant = chance * tests < FALSE_ALARMS;
	}
	/* One function is no witness for itself. */
	return is_repeated || witnesses->len <= 2
		       ? 0
		       : expm1(drift_without(experiment, witnesses, NULL));
}
