/* Samples through perf's own rings. It needs no privilege, and is the others' reference. */
#include "capture/feed.h"
#include "capture/feeds/perf_set.h"
#include "trace/perf/perf_stack.h"

/* A sample takes as much of the ring as could be copied, however little is. */
#define LEAST_STACKS_PER_RING 32
#define LEAST_STACK_BYTES (8 << 10)

struct stream_set {
	struct hs_perf_set *set;
	const struct hs_sink *sink;
	const struct hs_sampled_event *sampled;
};

struct perf_source {
	struct hs_feed feed;
	struct stream_set sets[HS_MAX_SAMPLED_EVENTS];
	u32 count;
};

static void deliver(void *context, struct hs_event *event)
{
	const struct stream_set *set = context;

	if (event->type == HS_EVENT_SAMPLE)
		hs_sink_add_sample(set->sink, set->sampled, event);
	else
		hs_merger_add(set->sink->merger, event);
}

static u32 stack_bytes_for(const struct hs_feed_setup *setup)
{
	u32 fitting = MAX(setup->ring_bytes / LEAST_STACKS_PER_RING,
			  MIN(LEAST_STACK_BYTES, setup->ring_bytes / 4));

	return MIN(setup->sampling->stack_bytes, fitting);
}

static int open_source(const struct hs_feed_setup *setup, struct hs_feed **out, struct hs_err *err)
{
	struct perf_source *source = g_new0(struct perf_source, 1);

	*out = &source->feed;
	for (; source->count < setup->sampling->count; source->count++) {
		const struct hs_sampled_event *event = &setup->sampling->events[source->count];
		struct stream_set *set = &source->sets[source->count];
		struct hs_perf_set_spec spec = hs_perf_set_spec_for(event);

		if (event->stream.flags & HS_STREAM_STACKS) {
			hs_perf_attr_add_stacks(&spec.attr, stack_bytes_for(setup));
			spec.wake_bytes = setup->ring_bytes / 8;
		}
		spec.ring_bytes = setup->ring_bytes;
		spec.loss_kind = HS_LOSS_SAMPLES;
		spec.deliver = deliver;
		spec.context = set;
		set->sink = setup->sink;
		set->sampled = event;
		int ret = hs_perf_set_open(&spec, setup->scope, setup->sink, &set->set, err);

		if (ret)
			return ret;
	}
	return 0;
}

static void run(struct hs_feed *feed, bool running)
{
	struct perf_source *source = (struct perf_source *)feed;

	for (u32 i = 0; i < source->count; i++)
		hs_perf_set_run(source->sets[i].set, running);
}

static void drain(struct hs_feed *feed)
{
	struct perf_source *source = (struct perf_source *)feed;

	for (u32 i = 0; i < source->count; i++)
		hs_perf_set_drain(source->sets[i].set);
}

static int cpu_came_online(struct hs_feed *feed, int cpu, struct hs_err *err)
{
	struct perf_source *source = (struct perf_source *)feed;
	int ret = 0;

	for (u32 i = 0; !ret && i < source->count; i++)
		ret = hs_perf_set_reopen_cpu(source->sets[i].set, cpu, err);
	return ret;
}

static void choose_period(struct hs_feed *feed, u32 level)
{
	hs_perf_set_choose_period(((struct perf_source *)feed)->sets[0].set, level);
}

static void close_source(struct hs_feed *feed)
{
	struct perf_source *source = (struct perf_source *)feed;

	for (u32 i = 0; i < source->count; i++)
		hs_perf_set_close(source->sets[i].set);
	g_free(source);
}

const struct hs_feed_ops hs_perf_source = {
	"perf", open_source, run, drain, cpu_came_online, close_source, choose_period,
};
