#include "reuse/curve.h"

#include <math.h>

#define LEAST_LARGEST_CACHE (UINT64_C(64) << 20)
#define MOST_LINES (UINT64_C(1) << 40)
#define CURVE_MANTISSA_BITS 5
#define KNEE_BINS (HS_REUSE_BINS_PER_OCTAVE / 2)
#define LEAST_KNEE_LINES HS_REUSE_BINS_PER_OCTAVE /* from here on, bins are logarithmic */
#define LEAST_KNEE_FALL 0.01

double hs_reuse_miss_ratio(const struct hs_reuse_summary *summary, u64 lines)
{
	double total = hs_histogram_total(&summary->stack);

	return total > 0 ? hs_histogram_from(&summary->stack, lines) / total : NAN;
}

u64 hs_reuse_most_lines(const struct hs_reuse_result *result)
{
	u64 needed = MIN(hs_histogram_quantile(&result->whole.stack, 1), MOST_LINES);

	return MAX(UINT64_C(1) << g_bit_storage(needed), LEAST_LARGEST_CACHE / result->line_bytes);
}

GArray *hs_reuse_curve(const struct hs_reuse_result *result, const struct hs_reuse_summary *summary)
{
	GArray *curve = g_array_new(FALSE, FALSE, sizeof(struct hs_curve_point));
	u64 most = hs_histogram_total(&summary->stack) > 0 ? hs_reuse_most_lines(result) : 0;

	/* Each of these sizes starts a bin. */
	for (u64 lines = 1; lines <= most;
	     lines += MAX(UINT64_C(1) << g_bit_storage(lines) >> CURVE_MANTISSA_BITS, 1)) {
		struct hs_curve_point point = { lines * result->line_bytes,
						hs_reuse_miss_ratio(summary, lines) };

		g_array_append_val(curve, point);
	}
	return curve;
}

static double fall_from(const struct hs_histogram *stack, u32 first)
{
	double sum = 0;

	for (u32 bin = first; bin < first + KNEE_BINS; bin++)
		sum += stack->bins[bin];
	return sum;
}

static bool is_knee(const struct hs_histogram *stack, u32 first)
{
	double fall = fall_from(stack, first);

	for (u32 other = first - KNEE_BINS; other <= first + KNEE_BINS; other++)
		if (other < first ? fall_from(stack, other) >= fall
				  : fall_from(stack, other) > fall)
			return false;
	return fall >=
	       2 * MAX(fall_from(stack, first - KNEE_BINS), fall_from(stack, first + KNEE_BINS));
}

HS_DEFINE_ORDER(compare_falls, struct hs_knee, HS_COMPARE(b->fall, a->fall))

GArray *hs_reuse_knees(const struct hs_reuse_result *result, const struct hs_reuse_summary *summary)
{
	GArray *knees = g_array_new(FALSE, FALSE, sizeof(struct hs_knee));
	const struct hs_histogram *stack = &summary->stack;
	double total = hs_histogram_total(stack);

	for (u32 first = LEAST_KNEE_LINES; first < hs_histogram_bin(MOST_LINES); first++) {
		double fall = fall_from(stack, first);
		u32 bin = first;

		if (fall <= LEAST_KNEE_FALL * total || !is_knee(stack, first))
			continue;
		for (double behind = 0; behind < fall / 2; bin++)
			behind += stack->bins[bin];
		struct hs_knee knee = { hs_histogram_bin_start(bin) * result->line_bytes,
					fall / total };

		g_array_append_val(knees, knee);
	}
	g_array_sort(knees, compare_falls);
	return knees;
}
