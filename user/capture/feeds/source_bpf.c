/* Samples through bpf/sampler.bpf.c, attached to perf events that have no ring of their own. */
#include <bpf/bpf.h>
#include <sampler.skel.h>

#include "capture/feed.h"
#include "capture/feeds/bpf_rings.h"
#include "capture/feeds/perf_set.h"

struct stream_set {
	struct hs_perf_set *set;
	struct bpf_source *source;
	u32 stream;
};

struct bpf_source {
	struct hs_feed feed;
	const struct hs_sink *sink;
	const struct hs_sampling *sampling;
	struct sampler_bpf *skeleton;
	struct hs_bpf_rings *rings;
	GHashTable *links; /* event's descriptor: that of its link */
	struct stream_set sets[HS_MAX_SAMPLED_EVENTS];
	u32 count;
};

static void consume(void *context, const struct hwsamp_header *record, u32 cpu)
{
	const struct bpf_source *source = context;

	hs_sink_add_record(source->sink, record, cpu, source->sampling);
}

static int attach(void *context, int fd, struct hs_err *err)
{
	const struct stream_set *set = context;

	return hs_bpf_link_event(set->source->links, set->source->skeleton->progs.on_overflow, fd,
				 set->stream, err);
}

static bool any_event_wants(const struct hs_sampling *sampling, u64 field)
{
	for (u32 i = 0; i < sampling->count; i++)
		if (sampling->events[i].attr.sample_type & field)
			return true;
	return false;
}

static int load(struct bpf_source *source, const struct hs_feed_setup *setup, struct hs_err *err)
{
	struct hs_bpf_rings_spec spec = { setup->ring_bytes, setup->sink, HS_LOSS_SAMPLES, consume,
					  source };
	int cgroup_fd = setup->scope->cgroup_fd;

	source->skeleton = sampler_bpf__open_opts(hs_bpf_prepare());
	if (!source->skeleton)
		return hs_bpf_explain(errno, "open", err);
	source->skeleton->rodata->pid_namespace = hs_bpf_pid_namespace();
	source->skeleton->rodata->wants_memory = any_event_wants(setup->sampling, PERF_SAMPLE_ADDR);
	source->skeleton->rodata->wants_branches =
		any_event_wants(setup->sampling, PERF_SAMPLE_BRANCH_STACK);
	source->skeleton->rodata->filters_cgroup = cgroup_fd >= 0;
	source->skeleton->rodata->has_several_streams = setup->sampling->count > 1;
	source->skeleton->rodata->stack_bytes = setup->sampling->stack_bytes;
	for (u32 i = 0; i < setup->sampling->count; i++)
		if (setup->sampling->events[i].stream.flags & HS_STREAM_STACKS)
			source->skeleton->rodata->streams_with_stacks |= 1U << i;
	int ret = hs_bpf_rings_open(source->skeleton->skeleton, &spec, &source->rings, err);

	if (!ret && cgroup_fd >= 0 &&
	    bpf_map_update_elem(bpf_map__fd(source->skeleton->maps.wanted_cgroup), &(u32){ 0 },
				&cgroup_fd, BPF_ANY))
		return hs_bpf_explain(errno, "pass a cgroup to", err);
	return ret;
}

static int open_source(const struct hs_feed_setup *setup, struct hs_feed **out, struct hs_err *err)
{
	struct bpf_source *source = g_new0(struct bpf_source, 1);

	*out = &source->feed;
	source->sink = setup->sink;
	source->sampling = setup->sampling;
	source->links = hs_bpf_links_new();
	int ret = load(source, setup, err);

	for (; !ret && source->count < setup->sampling->count; source->count++) {
		const struct hs_sampled_event *event = &setup->sampling->events[source->count];
		struct stream_set *set = &source->sets[source->count];
		struct hs_perf_set_spec spec = hs_perf_set_spec_for(event);

		spec.ignores_cgroup =
			true; /* the program filters, and needs no perf_event controller */
		/* Or the kernel refuses a program that asks for stacks. */
		if (setup->sampling->stack_bytes && event->attr.precise_ip)
			spec.attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		spec.attach = attach;
		spec.context = set;
		set->source = source;
		set->stream = event->stream.index;
		ret = hs_perf_set_open(&spec, setup->scope, setup->sink, &set->set, err);
	}
	return ret;
}

static void run(struct hs_feed *feed, bool running)
{
	struct bpf_source *source = (struct bpf_source *)feed;

	for (u32 i = 0; i < source->count; i++)
		hs_perf_set_run(source->sets[i].set, running);
}

static void drain(struct hs_feed *feed)
{
	struct bpf_source *source = (struct bpf_source *)feed;

	hs_bpf_rings_drain(source->rings);
	for (u32 i = 0; i < source->count; i++)
		hs_perf_set_drain(source->sets[i].set);
}

static int cpu_came_online(struct hs_feed *feed, int cpu, struct hs_err *err)
{
	struct bpf_source *source = (struct bpf_source *)feed;
	int ret = hs_bpf_rings_add_cpu(source->rings, cpu, err);

	for (u32 i = 0; !ret && i < source->count; i++)
		ret = hs_perf_set_reopen_cpu(source->sets[i].set, cpu, err);
	return ret;
}

static void choose_period(struct hs_feed *feed, u32 level)
{
	hs_perf_set_choose_period(((struct bpf_source *)feed)->sets[0].set, level);
}

static void close_source(struct hs_feed *feed)
{
	struct bpf_source *source = (struct bpf_source *)feed;

	g_hash_table_unref(source->links);
	for (u32 i = 0; i < source->count; i++)
		hs_perf_set_close(source->sets[i].set);
	hs_bpf_rings_close(source->rings);
	sampler_bpf__destroy(source->skeleton);
	g_free(source);
}

const struct hs_feed_ops hs_bpf_source = {
	"bpf", open_source, run, drain, cpu_came_online, close_source, choose_period,
};
