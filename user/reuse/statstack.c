/*
 * Eklov and Hagersten, "StatStack: efficient modeling of LRU caches", ISPASS 2010. Between two uses
 * of a line, each other line is counted once, at its last access: the one whose own reuse lies
 * beyond the end. For the access that is j from the end, the chance of that is P(R > j), where R is
 * a reuse distance. Summed over a gap of r accesses, these chances are the mean of min(R, r), which
 * two running sums over the histogram give for any r.
 */
#include "reuse/statstack.h"

/* A loop over exactly C + 1 lines must not come out a hair below C. */
#define ROUNDING (1 + 1e-9)

void hs_footprint_init(struct hs_footprint *footprint, const struct hs_histogram *distances)
{
	double total = hs_histogram_total(distances) ?: 1;

	footprint->shorter[0] = 0;
	footprint->longer[HS_REUSE_BINS] = distances->beyond / total;
	for (u32 bin = 0; bin < HS_REUSE_BINS; bin++)
		footprint->shorter[bin + 1] =
			footprint->shorter[bin] +
			distances->bins[bin] / total * hs_histogram_bin_middle(bin);
	for (u32 bin = HS_REUSE_BINS; bin-- > 0;)
		footprint->longer[bin] = footprint->longer[bin + 1] + distances->bins[bin] / total;
}

/* The mean of min(R, @accesses) over the reuse distances R. */
double hs_footprint_lines(const struct hs_footprint *footprint, double accesses)
{
	u32 bin = hs_histogram_bin(MIN(accesses, INT64_MAX));

	bin += accesses > hs_histogram_bin_middle(bin);
	return footprint->shorter[bin] + footprint->longer[bin] * accesses;
}

u32 hs_statstack_bin(double lines)
{
	return hs_histogram_bin(CLAMP(lines * ROUNDING, 0, INT64_MAX));
}

void hs_statstack_add(struct hs_histogram *stack, const struct hs_histogram *distances)
{
	struct hs_footprint footprint;

	hs_footprint_init(&footprint, distances);
	for (u32 bin = 0; bin < HS_REUSE_BINS; bin++) {
		double lines = hs_footprint_lines(&footprint, hs_histogram_bin_middle(bin));

		stack->bins[hs_statstack_bin(lines)] += distances->bins[bin];
	}
	stack->beyond += distances->beyond;
}
