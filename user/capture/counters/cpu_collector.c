/* Loads bpf/counters.bpf.c, and enables one pinned group at a time on each CPU. */
#include <bpf/bpf.h>
#include <counters.skel.h>
#include <hwsamp_counters.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "capture/counters/collector.h"
#include "capture/feeds/bpf_rings.h"
#include "capture/host/cpus.h"
#include "capture/host/unpreempted.h"
#include "capture/pmu/perf_open.h"

#define RING_BYTES (256 << 10)
/* The stretch of a CPU-bound task in which the group changes is lost: one tick in this many. */
#define TICKS_PER_TURN 5
/* A task's stretches are added up for this long, or a recording would grow with every switch. */
#define LONGEST_SUM_NS (10 * HS_NS_PER_MS)
/* A CPU that has run no target for so long gets no more interrupts from us, until it does. */
#define TURNS_BEFORE_REST 10

G_STATIC_ASSERT(COUNTERS_PER_GROUP == HS_MAX_WORDS);

struct cpu {
	int lane;
	struct bpf_link *timer; /* NULL if this CPU is not counted */
	int timer_fd; /* the link owns it */
	u32 quiet_turns;
	struct hs_open_group *groups; /* of its lane; each is opened when its first turn comes */
	const struct hs_open_group *running;
};

struct sum {
	struct hs_event event;
	u64 first_ns;
};

struct cpu_collector {
	struct hs_collector base;
	struct counters_bpf *skeleton;
	struct hs_bpf_rings *rings;
	struct counters_cpu *shared; /* mapped; by CPU */
	struct cpu *cpus;
	int cpu_limit;
	u64 turn_ns;
	GHashTable *sums; /* tid: struct sum */
};

static gboolean deliver(void *tid G_GNUC_UNUSED, void *sum, void *collector)
{
	hs_merger_add(((struct hs_collector *)collector)->setup->sink->merger,
		      &((struct sum *)sum)->event);
	return TRUE;
}

static void consume(void *context, const struct hwsamp_header *header, u32 cpu)
{
	const struct counters_record *record = (const struct counters_record *)header;
	struct cpu_collector *collector = context;
	void *tid = GUINT_TO_POINTER(header->tid);
	struct sum *sum = g_hash_table_lookup(collector->sums, tid);

	if (sum && (sum->event.counts.group != record->group ||
		    header->time_ns - sum->first_ns > LONGEST_SUM_NS))
		deliver(tid, g_steal_pointer(&sum), collector);
	if (!sum) {
		sum = g_new(struct sum, 1);
		*sum = (struct sum){ { .type = HS_EVENT_COUNTS,
				       .cpu = cpu,
				       .pid = header->pid,
				       .tid = header->tid,
				       .counts = { .group = record->group } },
				     header->time_ns };
		g_hash_table_insert(collector->sums, tid, sum);
	}
	struct hs_counts *counts = &sum->event.counts;

	sum->event.time_ns = header->time_ns;
	counts->enabled_ns += record->elapsed_ns;
	counts->running_ns += record->count ? record->elapsed_ns : 0;
	counts->counts.count = MAX(counts->counts.count, record->count);
	for (u32 i = 0; i < record->count; i++)
		counts->counts.values[i] += record->values[i];
}

static void set_turn(struct cpu_collector *collector, int number, u32 group, u32 event_count)
{
	union counters_turn *place = &collector->shared[number].turn;
	union counters_turn turn = { { place->serial + 1, group, event_count } };

	__atomic_store_n(&place->word, turn.word, __ATOMIC_RELEASE);
}

static void release_cpu(struct cpu_collector *collector, int number)
{
	struct cpu *cpu = &collector->cpus[number];

	if (!cpu->timer)
		return;
	set_turn(collector, number, 0, 0);
	hs_group_run(cpu->running ?: &(struct hs_open_group){}, false);
	for (guint i = 0; i < collector->base.set->lanes[cpu->lane].group_count; i++)
		hs_group_close(&cpu->groups[i]);
	bpf_link__destroy(cpu->timer);
	g_free(cpu->groups);
	*cpu = (struct cpu){};
}

static int add_cpu(struct cpu_collector *collector, int number, struct hs_err *err)
{
	const struct hs_counter_set *set = collector->base.set;
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = collector->turn_ns / TICKS_PER_TURN,
					.exclude_idle = true };
	struct cpu *cpu = &collector->cpus[number];
	int lane = 0;

	while (lane < set->lane_count && !hs_pmu_serves(set->lanes[lane].pmu, number))
		lane++;
	if (lane == set->lane_count)
		return 0;
	hs_auto_fd int fd = hs_perf_open(&attr, -1, number, -1, 0);

	if (fd < 0)
		return hs_perf_explain(-fd, "cpu-clock", -1, err);
	cpu->timer = bpf_program__attach_perf_event(collector->skeleton->progs.on_timer, fd);
	if (!cpu->timer)
		return hs_bpf_explain(errno, "attach", err);
	cpu->timer_fd = hs_steal_fd(&fd);
	cpu->lane = lane;
	cpu->groups = g_new0(struct hs_open_group, set->lanes[lane].group_count);
	return 0;
}

static u64 cgroup_id(int cgroup_fd)
{
	struct stat status;

	return cgroup_fd < 0 || fstat(cgroup_fd, &status) ? 0 : status.st_ino;
}

static int load(struct cpu_collector *collector, struct hs_err *err)
{
	const struct hs_feed_setup *setup = collector->base.setup;
	struct hs_bpf_rings_spec spec = { RING_BYTES, setup->sink, HS_LOSS_RECORDS, consume,
					  collector };
	u32 group_count = collector->base.set->group_count;

	struct counters_bpf *skeleton = collector->skeleton =
		counters_bpf__open_opts(hs_bpf_prepare());

	if (!skeleton)
		return hs_bpf_explain(errno, "open", err);
	skeleton->rodata->pid_namespace = hs_bpf_pid_namespace();
	skeleton->rodata->group_count = group_count;
	skeleton->rodata->follows_processes = hs_scope_inherits(setup->scope);
	skeleton->rodata->follows_threads = setup->scope->reach == HS_REACH_THREADS;
	skeleton->rodata->target_cgroup_id = cgroup_id(setup->scope->cgroup_fd);
	bpf_program__set_autoload(skeleton->progs.on_fork, hs_scope_inherits(setup->scope));
	bpf_map__set_max_entries(skeleton->maps.cpus, collector->cpu_limit);
	bpf_map__set_max_entries(skeleton->maps.events,
				 counters_index(collector->cpu_limit, 0, group_count));
	return hs_bpf_rings_open(skeleton->skeleton, &spec, &collector->rings, err);
}

static int attach(struct cpu_collector *collector, struct hs_err *err)
{
	const struct hs_scope *scope = collector->base.setup->scope;
	struct counters_bpf *skeleton = collector->skeleton;
	void *shared =
		mmap(NULL, collector->cpu_limit * sizeof(*collector->shared),
		     PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(skeleton->maps.cpus), 0);

	if (shared == MAP_FAILED)
		return hs_bpf_explain(errno, "map the memory of", err);
	collector->shared = shared;
	int ret = counters_bpf__attach(skeleton);

	/* Only now, or a process that was born in between would be missed. */
	hs_scope_renew(scope);
	if (!ret && scope->tids)
		ret = hs_bpf_follow(skeleton->maps.followed,
				    hs_scope_inherits(scope) ? scope->pids : scope->tids);
	return ret ? hs_bpf_explain(-ret, "attach", err) : 0;
}

static int open_collector(struct hs_collector *base, struct hs_err *err)
{
	struct cpu_collector *collector = (struct cpu_collector *)base;
	g_autoptr(GArray) online = hs_cpus_read("online");

	collector->cpu_limit = hs_cpus_limit();
	collector->cpus = g_new0(struct cpu, collector->cpu_limit);
	collector->turn_ns = hs_turn_ns(online->len);
	collector->sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	int ret = load(collector, err) ?: attach(collector, err);

	for (guint i = 0; !ret && i < online->len; i++)
		ret = add_cpu(collector, g_array_index(online, int, i), err);
	return ret;
}

/* The map keeps the members open, so only the leader needs a descriptor. */
static void open_group(struct cpu_collector *collector, int number, guint index)
{
	const struct hs_counter_set *set = collector->base.set;
	const struct hs_counter_lane *lane = &set->lanes[collector->cpus[number].lane];
	struct hs_open_group *open = &collector->cpus[number].groups[index];
	u32 key = counters_index(number, lane->first_group + index, set->group_count);

	hs_group_open(&set->groups[lane->first_group + index],
		      (struct hs_group_place){ -1, number, true }, open);
	bool was_raised = hs_unpreempted_begin();

	for (int i = 0; i < open->count; i++, key++)
		bpf_map_update_elem(bpf_map__fd(collector->skeleton->maps.events), &key,
				    &open->fds[i], BPF_ANY);
	hs_unpreempted_end(was_raised);
	while (open->count > 1)
		close(open->fds[--open->count]);
}

/* A group that will not open or run only leaves its turn unmeasured. Enabling it tries again. */
static void switch_cpu(struct cpu_collector *collector, int number, guint index)
{
	struct cpu *cpu = &collector->cpus[number];
	const struct hs_counter_lane *lane = &collector->base.set->lanes[cpu->lane];
	const struct hs_open_group *next = &cpu->groups[index];

	if (!next->count)
		open_group(collector, number, index);
	if (next != cpu->running) {
		hs_group_run(cpu->running ?: next, false);
		set_turn(collector, number, lane->first_group + index,
			 collector->base.set->groups[lane->first_group + index].count);
		cpu->running = next;
	}
	hs_group_run(next, true);
}

/*
 * Stops and restarts the timer. A resting CPU goes on counting its last group, so a task that comes
 * loses nothing; and keeps it for one more turn, so that the timer ends that task's first stretch.
 */
static bool rests(struct cpu_collector *collector, int number)
{
	struct cpu *cpu = &collector->cpus[number];
	bool was_resting = cpu->quiet_turns == TURNS_BEFORE_REST;

	if (__atomic_exchange_n(&collector->shared[number].has_run_target, 0, __ATOMIC_RELAXED))
		cpu->quiet_turns = 0;
	else if (!was_resting)
		cpu->quiet_turns++;
	if (was_resting != (cpu->quiet_turns == TURNS_BEFORE_REST))
		ioctl(cpu->timer_fd, was_resting ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
		      0);
	return was_resting;
}

static u64 turn(struct hs_collector *base, const guint *groups)
{
	struct cpu_collector *collector = (struct cpu_collector *)base;

	for (int number = 0; number < collector->cpu_limit; number++) {
		if (!groups)
			release_cpu(collector, number);
		else if (collector->cpus[number].timer && !rests(collector, number))
			switch_cpu(collector, number, groups[collector->cpus[number].lane]);
	}
	return collector->turn_ns;
}

static void drain(struct hs_collector *base)
{
	struct cpu_collector *collector = (struct cpu_collector *)base;

	hs_bpf_rings_drain(collector->rings);
	g_hash_table_foreach_remove(collector->sums, deliver, collector);
}

/* Its events died when it went offline. If this fails, its tasks' time goes uncounted. */
static void cpu_came_online(struct hs_collector *base, int number)
{
	struct cpu_collector *collector = (struct cpu_collector *)base;
	struct hs_err ignored;

	if (number >= collector->cpu_limit)
		return;
	release_cpu(collector, number);
	if (!hs_bpf_rings_add_cpu(collector->rings, number, &ignored))
		add_cpu(collector, number, &ignored);
}

static void close_collector(struct hs_collector *base)
{
	struct cpu_collector *collector = (struct cpu_collector *)base;

	turn(base, NULL);
	if (collector->shared)
		munmap(collector->shared, collector->cpu_limit * sizeof(*collector->shared));
	hs_bpf_rings_close(collector->rings);
	counters_bpf__destroy(collector->skeleton);
	g_hash_table_unref(collector->sums);
	g_free(collector->cpus);
}

const struct hs_collector_ops hs_cpu_collector = {
	.size = sizeof(struct cpu_collector),
	.open = open_collector,
	.turn = turn,
	.drain = drain,
	.cpu_came_online = cpu_came_online,
	.close = close_collector,
};
