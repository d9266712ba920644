#include "profile/sleeps.h"

#define GAPS_TO_A_SLEEP 10

/* Between two samples of a task that runs all the time. 0 if nothing tells. */
static u64 usual_gap_ns(const struct hs_sleeps *sleeps, const struct hs_sample *sample,
			const struct hs_stream *stream)
{
	if (sample->flags & HS_SAMPLE_TIMER)
		return sample->period;
	return stream->frequency ? HS_NS_PER_S / stream->frequency : sleeps->last_gap_ns;
}

void hs_sleeps_judge_gap(struct hs_sleeps *sleeps, u64 time_ns, const struct hs_sample *sample,
			 const struct hs_stream *stream)
{
	struct hs_sleep sleep = { sleeps->last_sample_ns, time_ns, sleeps->samples };
	u64 usual_ns = usual_gap_ns(sleeps, sample, stream);

	if (!usual_ns || time_ns < sleep.start_ns ||
	    (time_ns - sleep.start_ns) / GAPS_TO_A_SLEEP < usual_ns)
		return;
	sleeps->list = sleeps->list ?: g_array_new(FALSE, FALSE, sizeof(sleep));
	g_array_append_val(sleeps->list, sleep);
}

void hs_sleeps_forget_before(struct hs_sleeps *sleeps, u64 time_ns)
{
	u32 old = 0;

	while (sleeps->list && old < sleeps->list->len &&
	       g_array_index(sleeps->list, struct hs_sleep, old).end_ns < time_ns)
		old++;
	if (old)
		g_array_remove_range(sleeps->list, 0, old);
}

void hs_sleeps_release(struct hs_sleeps *sleeps)
{
	g_clear_pointer(&sleeps->list, g_array_unref);
}
