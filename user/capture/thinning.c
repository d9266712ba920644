/*
 * Stratified sampling: the weights of all tasks are laid end to end and cut into periods, and the
 * sample under a random point of each period is kept. So the total is exact to a period, and the
 * choice cannot fall in step with tasks that take turns.
 */
#include "capture/thinning.h"

static void pick_in_next_period(struct hs_thinning *thinning)
{
	u64 point = (u64)(g_rand_double(thinning->random) * (double)thinning->period);

	thinning->until_pick += (s64)(thinning->after_pick + point);
	thinning->after_pick = thinning->period - point;
}

void hs_thinning_init(struct hs_thinning *thinning, u64 period, u32 seed)
{
	*thinning = (struct hs_thinning){ .period = period, .random = g_rand_new_with_seed(seed) };
	pick_in_next_period(thinning);
}

void hs_thinning_release(struct hs_thinning *thinning)
{
	g_clear_pointer(&thinning->random, g_rand_free);
}

/* Of two points under one sample, the second goes to the next sample. */
bool hs_thinning_keeps(struct hs_thinning *thinning, u64 weight)
{
	thinning->until_pick -= (s64)weight;
	if (thinning->until_pick >= 0)
		return false;
	pick_in_next_period(thinning);
	return true;
}
