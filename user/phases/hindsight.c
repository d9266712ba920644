/*
 * Neighbouring intervals that differ by no more than chance are joined into stretches, and like
 * stretches into groups, the nearest two first. Then every interval goes to the group that
 * explains its samples best, at a price for each change of group (Viterbi's algorithm), and the
 * purer groups are joined again.
 */
#include "phases/hindsight.h"

#include <math.h>

#define CHANCE_DEVIATIONS 4
#define SAME_STRETCH 0.1
#define SAME_PHASE 0.25
#define CHANGE_PRICE 16 /* in nats */
#define ROUNDS 2

struct grouping {
	const struct hs_signature *const *parts;
	u32 count;
	u32 *group_of; /* by part */
	struct hs_signature *sums; /* by group; a total of 0 marks one that is not in use */
};

static bool is_in_use(const struct grouping *grouping, u32 group)
{
	return grouping->sums[group].total;
}

static void clear_sum(struct grouping *grouping, u32 group)
{
	hs_signature_release(&grouping->sums[group]);
	grouping->sums[group] = (struct hs_signature){};
}

static void add_up(struct grouping *grouping)
{
	for (u32 i = 0; i < grouping->count; i++)
		clear_sum(grouping, i);
	for (u32 i = 0; i < grouping->count; i++)
		hs_signature_add(&grouping->sums[grouping->group_of[i]], grouping->parts[i]);
}

static struct grouping each_alone(const struct hs_signature *const *parts, u32 count, u32 *groups)
{
	struct grouping grouping = { parts, count, groups, g_new0(struct hs_signature, count) };

	for (u32 i = 0; i < count; i++)
		groups[i] = i;
	add_up(&grouping);
	return grouping;
}

static void release(struct grouping *grouping)
{
	for (u32 i = 0; i < grouping->count; i++)
		clear_sum(grouping, i);
	g_free(grouping->sums);
}

static void join(struct grouping *grouping, u32 kept, u32 gone)
{
	hs_signature_add(&grouping->sums[kept], &grouping->sums[gone]);
	clear_sum(grouping, gone);
	for (u32 i = 0; i < grouping->count; i++)
		if (grouping->group_of[i] == gone)
			grouping->group_of[i] = kept;
}

/* The next group in use after @group, or the count of parts. */
static u32 next_group(const struct grouping *grouping, u32 group)
{
	do
		group++;
	while (group < grouping->count && !is_in_use(grouping, group));
	return group;
}

static double change_after(const struct grouping *grouping, u32 group)
{
	u32 next = next_group(grouping, group);

	return next < grouping->count
		       ? hs_signature_contrast(&grouping->sums[group], &grouping->sums[next])
				 .deviations
		       : INFINITY;
}

static void join_neighbours(struct grouping *grouping)
{
	g_autofree double *changes = g_new(double, grouping->count);

	for (u32 i = 0; i < grouping->count; i++)
		changes[i] = change_after(grouping, i);
	for (;;) {
		u32 least = 0;

		for (u32 i = 0; i < grouping->count; i = next_group(grouping, i))
			least = changes[i] < changes[least] ? i : least;
		if (changes[least] >= CHANCE_DEVIATIONS)
			return;
		join(grouping, least, next_group(grouping, least));
		changes[least] = change_after(grouping, least);
		if (least) {
			u32 before = grouping->group_of[least - 1];

			changes[before] = change_after(grouping, before);
		}
	}
}

/* Returns whether it joined any. */
static bool join_alike(struct grouping *grouping, double same)
{
	g_autofree u32 *groups = g_new(u32, grouping->count);
	u32 count = 0;

	for (u32 i = 0; i < grouping->count; i++)
		if (is_in_use(grouping, i))
			groups[count++] = i;
	g_autofree double *distances = g_new(double, count *count);

	for (u32 changed = count;;) {
		u32 first = 0, second = 0;
		double least = same;

		for (u32 a = 0; a < count; a++) {
			for (u32 b = a + 1; b < count && is_in_use(grouping, groups[a]); b++) {
				double *distance = &distances[a * count + b];

				if (!is_in_use(grouping, groups[b]))
					continue;
				if (changed == count || changed == a || changed == b)
					*distance =
						hs_signature_contrast(&grouping->sums[groups[a]],
								      &grouping->sums[groups[b]])
							.share;
				if (*distance < least) {
					least = *distance;
					first = a;
					second = b;
				}
			}
		}
		if (first == second)
			return changed != count;
		join(grouping, groups[first], groups[second]);
		changed = first;
	}
}

/* The groups that last long enough somewhere to be a phase, or else the largest. */
static GArray *lasting_groups(const struct grouping *grouping)
{
	GArray *lasting = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autofree u32 *longest = g_new0(u32, grouping->count);
	u32 largest = 0;

	for (u32 i = 0, run = 0; i < grouping->count; i++) {
		u32 group = grouping->group_of[i];

		run = i && group == grouping->group_of[i - 1] ? run + 1 : 1;
		longest[group] = MAX(longest[group], run);
	}
	for (u32 group = 0; group < grouping->count; group++) {
		if (longest[group] >= hs_intervals_of_a_phase(&grouping->sums[group]))
			g_array_append_val(lasting, group);
		if (grouping->sums[group].total > grouping->sums[largest].total)
			largest = group;
	}
	if (!lasting->len)
		g_array_append_val(lasting, largest);
	return lasting;
}

static u32 index_of_greatest(const double *values, u32 count)
{
	u32 greatest = 0;

	for (u32 i = 1; i < count; i++)
		greatest = values[i] > values[greatest] ? i : greatest;
	return greatest;
}

/* Returns whether any part has moved. */
static bool reassign(struct grouping *grouping, const struct hs_signature *whole)
{
	g_autoptr(GArray) lasting = lasting_groups(grouping);
	u32 count = lasting->len;
	g_autofree double *scores = g_new0(double, count);
	g_autofree u32 *came_from = g_new(u32, grouping->count * count);
	bool has_moved = false;

	for (u32 part = 0; part < grouping->count; part++) {
		u32 best = index_of_greatest(scores, count);
		double after_change = scores[best] - CHANGE_PRICE;

		for (u32 i = 0; i < count; i++) {
			u32 group = g_array_index(lasting, u32, i);

			came_from[part * count + i] = scores[i] >= after_change ? i : best;
			scores[i] = MAX(scores[i], after_change);
			if (count > 1)
				scores[i] += hs_signature_likelihood(
					grouping->parts[part], &grouping->sums[group],
					group == grouping->group_of[part], whole);
		}
	}
	for (u32 part = grouping->count, at = index_of_greatest(scores, count); part--;) {
		has_moved |= grouping->group_of[part] != g_array_index(lasting, u32, at);
		grouping->group_of[part] = g_array_index(lasting, u32, at);
		at = came_from[part * count + at];
	}
	if (has_moved)
		add_up(grouping);
	return has_moved;
}

u32 hs_hindsight_group_intervals(const struct hs_signature *const *signatures, u32 count,
				 u32 *groups)
{
	struct grouping grouping = each_alone(signatures, count, groups);
	struct hs_signature whole = {};
	u32 phases = 0;

	join_neighbours(&grouping);
	join_alike(&grouping, SAME_STRETCH);
	for (u32 i = 0; i < count; i = next_group(&grouping, i))
		hs_signature_add(&whole, &grouping.sums[i]);
	for (int round = 0; round < ROUNDS; round++) {
		bool has_moved = reassign(&grouping, &whole);

		if (!join_alike(&grouping, SAME_PHASE) && !has_moved)
			break;
	}
	for (u32 i = 0; i < count; i++)
		phases += is_in_use(&grouping, i);
	hs_signature_release(&whole);
	release(&grouping);
	return phases;
}

void hs_hindsight_group_phases(const struct hs_signature *const *signatures, u32 count, u32 *groups)
{
	struct grouping grouping = each_alone(signatures, count, groups);

	join_alike(&grouping, SAME_PHASE);
	release(&grouping);
}
