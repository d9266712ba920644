#include "phases/signature.h"

#include <math.h>

enum level {
	BLOCKS,
	FUNCTIONS,
	ZONES,
	LEVELS
};

#define LEVEL_SHIFT 60
#define ZONE_BITS 16
#define ONE_SAMPLE 1024 /* a branch stack spreads a sample over many blocks */
#define HEAVY_DIVISOR 32 /* so at most 32 places of a level are heavy */
#define LEAST_SAMPLES 3
#define DEVIATIONS 2
#define LEAST_SAMPLES_TO_COMPARE 1.5
#define STEADYING_SAMPLES 8 /* keep a few places from looking like a large contrast */
#define CONTRAST_MARGIN 4 /* over the root of the smaller side's samples */
#define PRIOR_SAMPLES 32
#define KERNEL_BURST_SHARE 0.75 /* a program that reads its input has about a half */

G_STATIC_ASSERT(LEVELS *HEAVY_DIVISOR <= HS_SIGNATURE_MAX_HEAVY);

static void count_place(struct hs_signature *signature, enum level level, u64 place, u64 amount)
{
	*hs_u64map_at(&signature->counts, (u64)level << LEVEL_SHIFT | place) += amount;
}

static void keep_if_heavy(struct hs_signature *signature, u64 key)
{
	if (hs_u64map_get(&signature->counts, key) * HEAVY_DIVISOR <= signature->total)
		return;
	for (u32 i = 0; i < signature->heavy_count; i++)
		if (signature->heavy[i] == key)
			return;
	signature->heavy[signature->heavy_count++] = key;
}

void hs_signature_weighing_kernel(struct hs_signature *signature,
				  const struct hs_interval *interval, const struct hs_sites *sites,
				  double kernel_weight)
{
	const struct hs_u64map *vector = &interval->tallies[HS_TALLY_VECTOR];
	g_autofree struct hs_pair *blocks = hs_u64map_pairs(vector);
	double weight = 0, in_kernel = 0;

	hs_u64map_clear(&signature->counts);
	signature->total = signature->kernel_total = signature->heavy_count = 0;
	for (u32 i = 0; i < vector->count; i++)
		weight += blocks[i].value;
	if (weight <= 0)
		return;
	for (const struct hs_pair *block = blocks; block < blocks + vector->count; block++) {
		const struct hs_site *site = hs_site_by_id(sites, block->key);
		u64 amount = lround(block->value / weight * interval->samples * ONE_SAMPLE *
				    (site->is_kernel ? kernel_weight : 1));
		u64 zone = hs_mix64(site->offset >> ZONE_BITS) ^ GPOINTER_TO_SIZE(site->image);

		count_place(signature, BLOCKS, site->id, amount);
		count_place(signature, FUNCTIONS, site->function_id, amount);
		count_place(signature, ZONES, zone << (64 - LEVEL_SHIFT) >> (64 - LEVEL_SHIFT),
			    amount);
		signature->total += amount;
		in_kernel += site->is_kernel ? block->value : 0;
	}
	signature->kernel_total = llround(in_kernel / weight * signature->total);
	g_autofree struct hs_pair *places = hs_u64map_pairs(&signature->counts);

	for (u32 i = 0; i < signature->counts.count; i++)
		if (places[i].value * HEAVY_DIVISOR > signature->total)
			signature->heavy[signature->heavy_count++] = places[i].key;
}

void hs_signature_of(struct hs_signature *signature, const struct hs_interval *interval,
		     const struct hs_sites *sites)
{
	hs_signature_weighing_kernel(signature, interval, sites, 1);
}

/* A place is heavy in the sum only if it was heavy in one of the parts. */
void hs_signature_add(struct hs_signature *sum, const struct hs_signature *part)
{
	u32 old_heavy_count = sum->heavy_count;

	hs_u64map_add_all(&sum->counts, &part->counts);
	sum->total += part->total;
	sum->kernel_total += part->kernel_total;
	sum->heavy_count = 0;
	for (u32 i = 0; i < old_heavy_count; i++)
		keep_if_heavy(sum, sum->heavy[i]);
	for (u32 i = 0; i < part->heavy_count; i++)
		keep_if_heavy(sum, part->heavy[i]);
}

void hs_signature_release(struct hs_signature *signature)
{
	hs_u64map_release(&signature->counts);
}

/* Starting, exiting and paging make bursts of kernel time, which are no phase of the program. */
u32 hs_intervals_of_a_phase(const struct hs_signature *signature)
{
	return signature->kernel_total > KERNEL_BURST_SHARE * signature->total
		       ? HS_INTERVALS_OF_A_KERNEL_PHASE
		       : HS_INTERVALS_OF_A_PHASE;
}

/* The largest share, at any level, that @a has in excess of @b: a two-proportion z-test a place. */
static double excess(const struct hs_signature *a, const struct hs_signature *b)
{
	double samples_a = (double)a->total / ONE_SAMPLE, samples_b = (double)b->total / ONE_SAMPLE;
	double sums[LEVELS] = {};

	for (u32 i = 0; i < a->heavy_count; i++) {
		double in_a = hs_u64map_get(&a->counts, a->heavy[i]);
		double in_b = hs_u64map_get(&b->counts, a->heavy[i]);
		double pooled = (in_a + in_b) / (a->total + b->total);
		double deviation = sqrt(pooled * (1 - pooled) * (1 / samples_a + 1 / samples_b));
		double difference = in_a / a->total - in_b / b->total;

		if (in_a >= LEAST_SAMPLES * ONE_SAMPLE && difference > DEVIATIONS * deviation)
			sums[a->heavy[i] >> LEVEL_SHIFT] += difference;
	}
	return fmax(sums[BLOCKS], fmax(sums[FUNCTIONS], sums[ZONES]));
}

double hs_signature_distance(const struct hs_signature *a, const struct hs_signature *b)
{
	return a->total && b->total ? fmax(excess(a, b), excess(b, a)) : 0;
}

/* Pearson's chi-squared of one level, over the places with more than one sample. */
struct chi_squared {
	double sum, places, samples;
};

static void add_place(struct chi_squared *levels, u64 key, double in_a, double in_b, double a_to_b)
{
	struct chi_squared *level = &levels[key >> LEVEL_SHIFT];
	double samples = (in_a + in_b) / ONE_SAMPLE,
	       difference = (in_a - in_b * a_to_b) / ONE_SAMPLE;

	if (samples < LEAST_SAMPLES_TO_COMPARE)
		return;
	level->sum += difference * difference / (samples * a_to_b);
	level->places++;
	level->samples += samples;
}

/*
 * Chi-squared over the samples is Cramér's V squared: the share of samples in code that only one
 * side runs, if the rest is common. Chance adds 1 for each place, which is taken off (Bergsma's
 * correction), and so is a margin that shrinks as the smaller side grows.
 */
struct hs_contrast hs_signature_contrast(const struct hs_signature *a, const struct hs_signature *b)
{
	struct hs_contrast contrast = { -INFINITY, -INFINITY };
	struct chi_squared levels[LEVELS] = {};
	double a_to_b = (double)a->total / b->total;

	hs_u64map_for_each(&a->counts, place)
		add_place(levels, place->key, place->value, hs_u64map_get(&b->counts, place->key),
			  a_to_b);
	hs_u64map_for_each(&b->counts, place)
		if (place->value >= (u64)(LEAST_SAMPLES_TO_COMPARE * ONE_SAMPLE) &&
		    !hs_u64map_get(&a->counts, place->key))
			add_place(levels, place->key, 0, place->value, a_to_b);
	for (const struct chi_squared *level = levels; level < levels + LEVELS; level++) {
		double excess = level->sum - level->places;

		contrast.share = fmax(contrast.share, excess / (level->samples - level->places +
								STEADYING_SAMPLES));
		contrast.deviations = fmax(contrast.deviations,
					   excess / sqrt(2 * level->places + STEADYING_SAMPLES));
	}
	contrast.share -= CONTRAST_MARGIN / sqrt((double)MIN(a->total, b->total) / ONE_SAMPLE);
	return contrast;
}

double hs_signature_likelihood(const struct hs_signature *part, const struct hs_signature *sum,
			       bool is_in_sum, const struct hs_signature *whole)
{
	double prior = PRIOR_SAMPLES * ONE_SAMPLE, likelihood = 0;
	double total = sum->total - (is_in_sum ? part->total : 0) + prior;

	hs_u64map_for_each(&part->counts, place) {
		double elsewhere = hs_u64map_get(&whole->counts, place->key) - place->value;

		if (!elsewhere)
			continue;
		double seen =
			hs_u64map_get(&sum->counts, place->key) - (is_in_sum ? place->value : 0);

		likelihood += place->value * log((seen + prior * elsewhere / whole->total) / total);
	}
	return likelihood / ONE_SAMPLE;
}
