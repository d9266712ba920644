#include "record/usf_collector.h"

#define MOST_THREADS UINT16_MAX /* that number itself means unknown */

struct hs_usf_collector {
	const struct hs_profile *profile;
	struct hs_usf *usf;
	struct hs_u64map threads; /* serial of a task: 1 + its number */
	GArray *clocks; /* of u64: the latest time of each thread */
	u64 finished, unfinished; /* in samples, counting those that an heir stands for */
};

static u32 thread_of(struct hs_usf_collector *collector, const struct hs_task *task)
{
	u64 *number = hs_u64map_at(&collector->threads, task->serial);

	if (!*number)
		*number = g_array_set_size(collector->clocks, collector->clocks->len + 1)->len;
	return *number - 1;
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	struct hs_usf_collector *collector = context;
	const struct hs_reuse *reuse = &event->reuse;

	if (event->type != HS_EVENT_REUSE || collector->finished > HS_USF_MAX_EVENTS)
		return;
	enum hwsamp_reuse_outcome outcome = hs_reuse_outcome(reuse);
	u32 copies = CLAMP(reuse->weight / MAX(reuse->period, 1), 1, UINT32_MAX);

	if (outcome == HWSAMP_REUSE_UNFINISHED)
		collector->unfinished += copies;
	if (outcome != HWSAMP_REUSE_REUSED && outcome != HWSAMP_REUSE_NEVER)
		return;
	u32 thread = thread_of(collector, attribution->task);
	u64 *clock = &g_array_index(collector->clocks, u64, thread);
	struct hs_usf_sample sample = {
		.address = reuse->address,
		.use_ip = reuse->use_ip,
		.reuse_ip = reuse->reuse_ip,
		.use_clock = reuse->use_clock,
		.end_clock = reuse->end_clock,
		.copies = copies,
		.thread = thread,
		.type = reuse->flags & HWSAMP_REUSE_STORE ? HS_USF_WRITE : HS_USF_READ,
		.line_shift = g_bit_storage(HWSAMP_WORD_BYTES) - 1,
		.dangles = outcome == HWSAMP_REUSE_NEVER,
	};

	*clock = MAX(*clock, reuse->end_clock);
	collector->finished += copies;
	g_array_append_val(collector->usf->samples, sample);
}

static void on_free(void *context)
{
	struct hs_usf_collector *collector = context;

	hs_usf_free(collector->usf);
	hs_u64map_release(&collector->threads);
	g_array_unref(collector->clocks);
	g_free(collector);
}

struct hs_usf_collector *hs_usf_collector_new(struct hs_aggregator *aggregator)
{
	struct hs_usf_collector *collector = g_new0(struct hs_usf_collector, 1);

	collector->profile = aggregator->profile;
	collector->usf = hs_usf_new();
	collector->clocks = g_array_new(FALSE, TRUE, sizeof(u64));
	hs_aggregator_observe(aggregator,
			      (struct hs_observer){ collector, on_event, NULL, on_free, false });
	return collector;
}

/* USF has one clock and each thread has its own, so the threads are laid end to end. */
static void join_clocks(struct hs_usf_collector *collector)
{
	g_autofree u64 *starts = g_new0(u64, collector->clocks->len + 1);

	for (u32 i = 0; i < collector->clocks->len; i++)
		starts[i + 1] = starts[i] + g_array_index(collector->clocks, u64, i) + 1;
	for (u32 i = 0; i < collector->usf->samples->len; i++) {
		struct hs_usf_sample *sample = hs_usf_sample(collector->usf, i);

		sample->use_clock += starts[sample->thread];
		sample->end_clock += starts[sample->thread];
	}
}

int hs_usf_collector_finish(struct hs_usf_collector *collector, struct hs_usf **out,
			    struct hs_err *err)
{
	const struct hs_profile *profile = collector->profile;
	const struct hs_session *session = hs_profile_session(profile);

	if (collector->clocks->len > MOST_THREADS || collector->finished >= HS_USF_MAX_EVENTS)
		return hs_fail(err, EFBIG, "measure less, or with a longer --reuse-period",
			       "a USF file takes at most %d threads and %" PRIu64 " samples",
			       MOST_THREADS, HS_USF_MAX_EVENTS - 1);
	join_clocks(collector);
	*out = g_steal_pointer(&collector->usf);
	(*out)->command = *session->target ? session->target : NULL;
	(*out)->start_s = session->unix_time_ns / HS_NS_PER_S;
	if ((*out)->start_s)
		(*out)->end_s =
			(*out)->start_s + (profile->end_ns - profile->start_ns) / HS_NS_PER_S;
	return 0;
}

double hs_usf_collector_unfinished_share(const struct hs_usf_collector *collector)
{
	return (double)collector->unfinished / MAX(collector->finished + collector->unfinished, 1);
}
