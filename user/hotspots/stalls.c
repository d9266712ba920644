#include "hotspots/stalls.h"

#include <math.h>

#define LEAST_SAMPLES 5 /* of an instruction, on both sides together */
#define SURE_DEVIATIONS 2.05 /* chance goes further once in 50 */

/* Pearson's chi-squared test of each block's two rows of counts, summed over the blocks. */
struct contrast {
	double chi_squared, degrees;
	double moved, samples;
};

struct counts {
	double before, after;
};

static double samples_at(const struct hs_site *in_function, u64 distance)
{
	const struct hs_site *site = GSIZE_TO_POINTER(hs_u64map_get(
		&in_function->image->sites, hs_site_function(in_function)->start + distance));

	return site ? site->portion.samples : 0;
}

static void add_block(struct contrast *contrast, const GArray *instructions)
{
	struct counts all = {};

	hs_for_each(const struct counts, counts, instructions) {
		all.before += counts->before;
		all.after += counts->after;
	}
	if (!all.before || !all.after)
		return;
	hs_for_each(const struct counts, counts, instructions) {
		double gap = counts->after / all.after - counts->before / all.before;

		contrast->chi_squared +=
			gap * gap * all.before * all.after / (counts->before + counts->after);
		contrast->moved += fabs(gap) / 2 * (all.before + all.after);
	}
	contrast->degrees += instructions->len - 1;
	contrast->samples += all.before + all.after;
}

/* The cube root of chi-squared over its degrees is nearly normal (Wilson and Hilferty). */
static bool is_beyond_chance(const struct contrast *contrast)
{
	if (!contrast->degrees)
		return false;
	double variance = 2 / (9 * contrast->degrees);

	return cbrt(contrast->chi_squared / contrast->degrees) >
	       1 - variance + SURE_DEVIATIONS * sqrt(variance);
}

double hs_stall_shift(const struct hs_site *before, const struct hs_site *after)
{
	struct hs_function *function = hs_site_function(before), *twin = hs_site_function(after);
	g_autoptr(GArray) instructions = g_array_new(FALSE, FALSE, sizeof(struct counts));
	struct contrast contrast = {};

	if (!function || !twin || !function->bytes || !twin->bytes ||
	    function->size != twin->size ||
	    memcmp(function->bytes, twin->bytes, function->size) != 0)
		return 0;
	for (u64 at = 0; at < function->size;) {
		u64 end = at + hs_function_block_at(function, function->start + at)->size;

		for (g_array_set_size(instructions, 0); at < end; at++) {
			struct counts counts = { samples_at(before, at), samples_at(after, at) };

			if (counts.before + counts.after >= LEAST_SAMPLES)
				g_array_append_val(instructions, counts);
		}
		add_block(&contrast, instructions);
	}
	return is_beyond_chance(&contrast) ? contrast.moved / contrast.samples : 0;
}
