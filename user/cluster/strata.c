/*
 * As in a k-d tree, a set is cut across its widest dimension. The cut is at the mean, so that a few
 * outliers get a stratum of their own, and each side gets strata in proportion to its points.
 */
#include "cluster/strata.h"

#include <math.h>

struct part {
	u32 *members;
	size_t count, strata;
};

static size_t widest_dimension(const struct hs_points *points, const struct part *part,
			       double *mean)
{
	g_autofree double *sums = g_new0(double, points->dimensions);
	g_autofree double *scatters = g_new0(double, points->dimensions);
	size_t widest = 0;

	for (size_t i = 0; i < part->count; i++) {
		const float *point = hs_point(points, part->members[i]);

		for (size_t d = 0; d < points->dimensions; d++) {
			sums[d] += point[d];
			scatters[d] += (double)point[d] * point[d];
		}
	}
	for (size_t d = 0; d < points->dimensions; d++) {
		scatters[d] -= sums[d] * sums[d] / part->count;
		widest = scatters[d] > scatters[widest] ? d : widest;
	}
	*mean = sums[widest] / part->count;
	return widest;
}

/* Moves the lower side to the front, and returns its size. Neither side is empty. */
static size_t cut(const struct hs_points *points, const struct part *part)
{
	double mean;
	size_t dimension = widest_dimension(points, part, &mean), lower = 0;

	for (size_t i = 0; i < part->count; i++) {
		u32 member = part->members[i];

		if (hs_point(points, member)[dimension] < mean) {
			part->members[i] = part->members[lower];
			part->members[lower++] = member;
		}
	}
	return lower && lower < part->count ? lower : part->count / 2;
}

static struct hs_stratum draw(const struct hs_points *points, const struct part *part,
			      GRand *random)
{
	struct hs_stratum stratum = {};

	for (size_t i = 0; i < part->count; i++) {
		double weight = hs_point_weight(points, part->members[i]);

		stratum.weight += weight;
		if (g_rand_double(random) * stratum.weight < weight)
			stratum.drawn = part->members[i];
	}
	return stratum;
}

HS_DEFINE_ORDER(by_drawn_point, struct hs_stratum, HS_COMPARE(a->drawn, b->drawn))

GArray *hs_strata_of(const struct hs_points *points, size_t most, u64 seed)
{
	GArray *strata = g_array_new(false, false, sizeof(struct hs_stratum));
	g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(struct part));
	g_autoptr(GRand) random = g_rand_new_with_seed_array((u32[]){ seed, seed >> 32 }, 2);
	g_autofree u32 *members = g_new(u32, points->count);
	struct part whole = { members, points->count, MIN(most, points->count) };

	for (size_t i = 0; i < points->count; i++)
		members[i] = i;
	for (g_array_append_val(waiting, whole); waiting->len;) {
		struct part part = g_array_index(waiting, struct part, waiting->len - 1);

		g_array_set_size(waiting, waiting->len - 1);
		if (part.strata == 1) {
			struct hs_stratum stratum = draw(points, &part, random);

			g_array_append_val(strata, stratum);
			continue;
		}
		size_t lower = part.strata < part.count ? cut(points, &part) : part.count / 2;
		size_t share =
			CLAMP(round((double)part.strata * lower / part.count), 1, part.strata - 1);
		struct part sides[] = {
			{ part.members, lower, share },
			{ part.members + lower, part.count - lower, part.strata - share },
		};

		g_array_append_vals(waiting, sides, G_N_ELEMENTS(sides));
	}
	g_array_sort(strata, by_drawn_point);
	return strata;
}
