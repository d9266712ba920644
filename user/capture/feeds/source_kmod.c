/* Samples through the module. include/hwsamp.h describes its device and rings. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "capture/feed.h"
#include "capture/host/cpus.h"
#include "capture/host/module.h"
#include "capture/pmu/perf_open.h"

struct ring {
	struct hwsamp_ring_page *page;
	int cpu;
	u64 reported_lost;
};

struct kmod_source {
	struct hs_feed feed;
	struct hs_feed_setup setup;
	int fd;
	GArray *cpus; /* the possible ones */
	GArray *rings;
};

static size_t mapping_size(const struct kmod_source *source)
{
	return getpagesize() + source->setup.ring_bytes;
}

static int map_rings(struct kmod_source *source, struct hs_err *err)
{
	struct hwsamp_setup request = { .abi_version = HWSAMP_ABI_VERSION,
					.ring_bytes = source->setup.ring_bytes,
					.cgroup_fd = source->setup.scope->cgroup_fd };

	if (ioctl(source->fd, HWSAMP_IOC_SETUP, &request))
		return hs_fail_errno(err, "use a smaller --ring-size",
				     "the module cannot set up its rings");
	for (u32 i = 0; i < source->cpus->len; i++) {
		struct ring ring = { .cpu = g_array_index(source->cpus, int, i) };

		ring.page = mmap(NULL, mapping_size(source), PROT_READ | PROT_WRITE, MAP_SHARED,
				 source->fd, ring.cpu * mapping_size(source));
		if (ring.page == MAP_FAILED)
			return hs_fail_errno(err, NULL, "cannot map the module's ring of CPU %d",
					     ring.cpu);
		g_array_append_val(source->rings, ring);
	}
	hs_sink_watch(source->setup.sink, source->fd);
	return 0;
}

static struct hwsamp_counter request_for(const struct hs_sampled_event *event,
					 const struct hs_scope *scope)
{
	const struct perf_event_attr *attr = &event->attr;

	return (struct hwsamp_counter){
		.cpu = -1,
		.tid = -1,
		.stream = event->stream.index,
		.flags = (attr->exclude_user ? 0 : HWSAMP_COUNT_USER) |
			 (attr->exclude_kernel ? 0 : HWSAMP_COUNT_KERNEL) |
			 (attr->freq ? HWSAMP_COUNT_FREQUENCY : 0) |
			 (attr->sample_type & PERF_SAMPLE_ADDR ? HWSAMP_COUNT_MEMORY : 0) |
			 (scope->reach == HS_REACH_THREADS ? HWSAMP_COUNT_THREAD_ONLY : 0) |
			 (scope->from_exec ? HWSAMP_COUNT_FROM_EXEC : 0),
		.type = attr->type,
		.precise_ip = attr->precise_ip,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.period = attr->sample_period,
		.branch_sample_type = attr->branch_sample_type,
	};
}

static int add_counters(struct kmod_source *source, const struct hs_sampled_event *event,
			struct hs_err *err)
{
	const struct hs_scope *scope = source->setup.scope;
	struct hwsamp_counter request = request_for(event, scope);
	const GArray *places = scope->tids ?: source->cpus;
	s32 *place = scope->tids ? &request.tid : &request.cpu;

	if (event->stream.flags & HS_STREAM_STACKS)
		request.stack_bytes = source->setup.sampling->stack_bytes;
	if (event->has_leader)
		return hs_fail(err, EOPNOTSUPP, "use --source bpf, or leave the choice to hwsamp",
			       "the module cannot sample %s on this CPU, where it needs a group",
			       event->stream.name);
	for (u32 i = 0; i < places->len; i++) {
		*place = g_array_index(places, int, i);
		if (!ioctl(source->fd, HWSAMP_IOC_ADD_COUNTER, &request) || errno == ESRCH)
			continue;
		if (errno == EINVAL && request.flags & HWSAMP_COUNT_THREAD_ONLY)
			return hs_fail(
				err, EPROTO,
				"reload it: 'sudo rmmod hwsamp && sudo modprobe hwsamp'",
				"the loaded module refuses to sample %s of single threads, as an older one does",
				event->stream.name);
		if (errno == EINVAL && request.stack_bytes)
			return hs_fail(
				err, EPROTO,
				"reload it: 'sudo rmmod hwsamp && sudo modprobe hwsamp'",
				"the loaded module refuses to sample %s with call stacks, as an older one does",
				event->stream.name);
		if (errno != ENOENT || scope->tids || !hs_sampled_event_suits_some_cpus(event))
			return hs_perf_explain(errno, event->stream.name, request.tid, err);
	}
	return 0;
}

static int add_all_counters(void *context, struct hs_err *err)
{
	struct kmod_source *source = context;
	int ret = 0;

	for (u32 i = 0; !ret && i < source->setup.sampling->count; i++)
		ret = add_counters(source, &source->setup.sampling->events[i], err);
	return ret;
}

static void close_device(struct kmod_source *source)
{
	for (u32 i = 0; i < source->rings->len; i++)
		munmap(g_array_index(source->rings, struct ring, i).page, mapping_size(source));
	g_array_set_size(source->rings, 0);
	hs_close_fd(&source->fd);
}

/* Counters go only with their client. */
static int become_new_client(void *context, struct hs_err *err)
{
	struct kmod_source *source = context;

	close_device(source);
	source->fd = hs_module_open(err);
	return source->fd < 0 ? source->fd : map_rings(source, err);
}

static int open_source(const struct hs_feed_setup *setup, struct hs_feed **out, struct hs_err *err)
{
	struct kmod_source *source = g_new0(struct kmod_source, 1);
	const struct hs_attachment attachment = { source, add_all_counters, become_new_client };

	*out = &source->feed;
	source->setup = *setup;
	source->fd = -1;
	source->cpus = hs_cpus_read("possible");
	source->rings = g_array_new(FALSE, FALSE, sizeof(struct ring));
	return become_new_client(source, err) ?: hs_scope_attach(setup->scope, &attachment, err);
}

int hs_kmod_source_fd(const struct hs_feed *feed)
{
	return ((const struct kmod_source *)feed)->fd;
}

static void run(struct hs_feed *feed, bool running)
{
	ioctl(((struct kmod_source *)feed)->fd, running ? HWSAMP_IOC_START : HWSAMP_IOC_STOP);
}

/* The reader's side of the ring in hwsamp.h. Records are read in place, so the tail moves last. */
static void drain_ring(const struct hs_feed_setup *setup, struct ring *ring)
{
	const u8 *data = (const u8 *)ring->page + getpagesize();
	u64 head = __atomic_load_n(&ring->page->head, __ATOMIC_ACQUIRE);

	for (u64 tail = ring->page->tail; tail < head;) {
		const struct hwsamp_header *record =
			(const void *)(data + (tail & (setup->ring_bytes - 1)));

		hs_sink_add_record(setup->sink, record, ring->cpu, setup->sampling);
		tail += record->size;
	}
	__atomic_store_n(&ring->page->tail, head, __ATOMIC_RELEASE);
	hs_sink_report_loss(setup->sink, HS_LOSS_SAMPLES, ring->cpu,
			    __atomic_load_n(&ring->page->lost, __ATOMIC_RELAXED),
			    &ring->reported_lost);
}

static void drain(struct hs_feed *feed)
{
	struct kmod_source *source = (struct kmod_source *)feed;

	for (u32 i = 0; i < source->rings->len; i++)
		drain_ring(&source->setup, &g_array_index(source->rings, struct ring, i));
	int revived = ioctl(source->fd, HWSAMP_IOC_REVIVE);

	hs_sink_report_evictions(source->setup.sink, MAX(revived, 0));
}

static void close_source(struct hs_feed *feed)
{
	struct kmod_source *source = (struct kmod_source *)feed;

	close_device(source);
	g_array_unref(source->rings);
	g_array_unref(source->cpus);
	g_free(source);
}

/* The module itself reopens a CPU that comes online. */
const struct hs_feed_ops hs_kmod_source = { "kmod", open_source,  run, drain,
					    NULL,   close_source, NULL };
