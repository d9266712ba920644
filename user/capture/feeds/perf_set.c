#include "capture/feeds/perf_set.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "capture/host/cpus.h"
#include "capture/pmu/perf_open.h"
#include "capture/pmu/perf_ring.h"
#include "trace/perf/perf_stack.h"

/* The events of one CPU; or of any, for threads that need no ring. */
struct slot {
	struct hs_perf_set *set;
	int cpu;
	GArray *fds; /* the first owns the ring */
	GArray *levels; /* of u32: which period each of those has */
	GArray *leaders; /* their descriptors */
	bool is_other_core;
	struct hs_perf_ring ring;
	u64 reported_lost;
};

struct hs_perf_set {
	struct hs_perf_set_spec spec;
	const struct hs_scope *scope;
	const struct hs_sink *sink;
	GPtrArray *slots;
	struct hs_perf_stack_room *stack_room; /* NULL if its rings hold no call stacks */
	bool is_running;
	u64 next_revival_ns;
	u32 level;
	u64 repeat_choice_ns; /* 0 if that is done */
};

/* Reading a counter interrupts its CPU. */
#define REVIVAL_INTERVAL_NS HS_NS_PER_S
#define LONGEST_FORK_NS (100 * HS_NS_PER_MS)

#define FD(slot, index) g_array_index((slot)->fds, int, index)
#define IS_CHOSEN(slot, index) (g_array_index((slot)->levels, u32, index) == (slot)->set->level)

static void free_slot(void *data)
{
	struct slot *slot = data;

	hs_perf_ring_unmap(&slot->ring);
	for (u32 i = 0; i < slot->fds->len; i++)
		close(FD(slot, i));
	g_array_unref(slot->fds);
	g_array_unref(slot->levels);
	g_array_unref(slot->leaders);
	g_free(slot);
}

static int connect_fd(struct slot *slot, int fd, struct hs_err *err)
{
	const struct hs_perf_set_spec *spec = &slot->set->spec;

	if (!spec->ring_bytes)
		return spec->attach(spec->context, fd, err);
	if (!slot->ring.page) {
		int ret = hs_perf_ring_map(&slot->ring, fd, spec->ring_bytes, err);

		hs_sink_watch(slot->set->sink, fd);
		return ret;
	}
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, FD(slot, 0)))
		return hs_fail_errno(err, NULL, "cannot share the ring of CPU %d", slot->cpu);
	return 0;
}

static int open_attr(const struct hs_perf_set *set, const struct perf_event_attr *attr, int tid,
		     int cpu, int leader)
{
	bool in_cgroup = set->scope->cgroup_fd >= 0 && !set->spec.ignores_cgroup;

	return hs_perf_open(attr, in_cgroup ? set->scope->cgroup_fd : tid, cpu, leader,
			    in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

/* A leader only counts, so it can be on while the event that it leads is still off. */
static int open_leader(struct slot *slot, int tid)
{
	const struct hs_perf_set_spec *spec = &slot->set->spec;
	struct perf_event_attr attr = *spec->leader;

	attr.inherit = spec->attr.inherit;
	attr.use_clockid = spec->attr.use_clockid;
	attr.clockid = spec->attr.clockid;
	int fd = open_attr(slot->set, &attr, tid, slot->cpu, -1);

	if (fd >= 0)
		g_array_append_val(slot->leaders, fd);
	return fd;
}

static int open_fd(struct slot *slot, int tid)
{
	struct perf_event_attr *attr = &slot->set->spec.attr;
	int leader = -1;

	if (slot->set->spec.leader && (leader = open_leader(slot, tid)) < 0)
		return leader;
	int fd = open_attr(slot->set, attr, tid, slot->cpu, leader);

	if (fd != -EINVAL || !(attr->read_format & PERF_FORMAT_LOST))
		return fd;
	/* Before Linux 6.0, losses at the very end cannot be read. */
	attr->read_format = 0;
	return open_attr(slot->set, attr, tid, slot->cpu, leader);
}

static int keep_fd(struct slot *slot, int fd, u32 level, struct hs_err *err)
{
	g_array_append_val(slot->fds, fd);
	g_array_append_val(slot->levels, level);
	return connect_fd(slot, fd, err);
}

/*
 * Each period has an event of its own, which is off until it is chosen. PERF_EVENT_IOC_PERIOD would
 * not do: it is ignored once the task that holds the first event has exited, which a context switch
 * can make any thread, and a timer's samples go on stating the old period (kernel/events/core.c).
 */
static int open_shorter_periods(struct slot *slot, int tid, struct hs_err *err)
{
	const struct hs_perf_set_spec *spec = &slot->set->spec;
	struct perf_event_attr attr = spec->attr;
	int ret = 0;

	attr.enable_on_exec = 0;
	for (u32 i = 0; !ret && i < HS_SHORTER_PERIODS && spec->shorter_periods[i]; i++) {
		attr.sample_period = spec->shorter_periods[i];
		int fd = open_attr(slot->set, &attr, tid, slot->cpu, -1);

		if (fd == -ESRCH)
			break;
		ret = fd < 0 ? hs_perf_explain(-fd, spec->name, tid, err)
			     : keep_fd(slot, fd, i + 1, err);
	}
	return ret;
}

static int open_in_slot(struct slot *slot, int tid, struct hs_err *err)
{
	int fd = open_fd(slot, tid);

	slot->is_other_core = fd == -ENOENT && slot->cpu >= 0 && slot->set->spec.suits_some_cpus;

	/* A thread may have exited, or a CPU gone offline, since they were listed. */
	if (fd == (tid < 0 ? -ENODEV : -ESRCH) || slot->is_other_core)
		return 0;
	if (fd == -ENOENT && slot->set->scope->cgroup_fd >= 0)
		return hs_fail(
			err, ENOENT,
			"use --source bpf, or enable any controller in the root's cgroup.subtree_control",
			"the cgroup has no perf_event controller, which source perf needs");
	if (fd < 0)
		return hs_perf_explain(-fd, slot->set->spec.name, tid, err);
	int ret = keep_fd(slot, fd, 0, err);

	if (!ret && slot->set->spec.shorter_periods)
		ret = open_shorter_periods(slot, tid, err);
	if (!ret && slot->set->is_running)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	return ret;
}

static int open_slot(struct hs_perf_set *set, int cpu, struct hs_err *err)
{
	const GArray *tids = set->scope->tids;
	struct slot *slot = g_new(struct slot, 1);
	int ret = 0;

	*slot = (struct slot){ .set = set,
			       .cpu = cpu,
			       .fds = g_array_new(FALSE, FALSE, sizeof(int)) };
	slot->levels = g_array_new(FALSE, FALSE, sizeof(u32));
	slot->leaders = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(slot->leaders, (GDestroyNotify)hs_close_fd);
	g_ptr_array_add(set->slots, slot);
	if (!tids)
		return open_in_slot(slot, -1, err);
	for (u32 i = 0; !ret && i < tids->len; i++)
		ret = open_in_slot(slot, g_array_index(tids, int, i), err);
	if (!ret && !slot->fds->len && !slot->is_other_core)
		return hs_perf_explain(ESRCH, set->spec.name,
				       g_array_index(set->scope->named, int, 0), err);
	return ret;
}

static void set_delivery(struct hs_perf_set_spec *spec, const struct hs_scope *scope)
{
	struct perf_event_attr *attr = &spec->attr;

	attr->disabled = 1;
	attr->inherit = hs_scope_inherits(scope);
	attr->enable_on_exec = scope->from_exec;
	if (!spec->ring_bytes) {
		attr->wakeup_events = 1; /* rules out large PEBS, whose batches bypass BPF */
		return;
	}
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->wakeup_watermark = spec->wake_bytes ?: spec->ring_bytes / 4;
	attr->read_format = PERF_FORMAT_LOST;
}

struct hs_perf_set_spec hs_perf_set_spec_for(const struct hs_sampled_event *event)
{
	return (struct hs_perf_set_spec){ .attr = event->attr,
					  .name = event->stream.name,
					  .shorter_periods = event->shorter_periods,
					  .suits_some_cpus =
						  hs_sampled_event_suits_some_cpus(event),
					  .leader = event->has_leader ? &event->leader : NULL };
}

static int open_slots(void *context, struct hs_err *err)
{
	struct hs_perf_set *set = context;
	/* A thread's event can be opened on an offline CPU, and outlives hotplug. */
	g_autoptr(GArray) cpus = hs_cpus_read(set->scope->tids ? "present" : "online");
	int ret = 0;

	/* An inherited event can have a ring only if it is tied to a CPU. */
	if (set->scope->tids && !set->spec.ring_bytes)
		return open_slot(set, -1, err);
	for (u32 i = 0; !ret && i < cpus->len; i++)
		ret = open_slot(set, g_array_index(cpus, int, i), err);
	return ret;
}

static int close_slots(void *context, G_GNUC_UNUSED struct hs_err *err)
{
	g_ptr_array_set_size(((struct hs_perf_set *)context)->slots, 0);
	return 0;
}

int hs_perf_set_open(const struct hs_perf_set_spec *spec, const struct hs_scope *scope,
		     const struct hs_sink *sink, struct hs_perf_set **out, struct hs_err *err)
{
	hs_auto(hs_perf_set) struct hs_perf_set *set = g_new(struct hs_perf_set, 1);

	*set = (struct hs_perf_set){ .spec = *spec,
				     .scope = scope,
				     .sink = sink,
				     .slots = g_ptr_array_new_with_free_func(free_slot) };
	set_delivery(&set->spec, scope);
	if (spec->ring_bytes && hs_perf_attr_has_stacks(&spec->attr))
		set->stack_room = g_new0(struct hs_perf_stack_room, 1);
	int ret = hs_scope_attach(scope, &(struct hs_attachment){ set, open_slots, close_slots },
				  err);

	if (!ret)
		*out = g_steal_pointer(&set);
	return ret;
}

void hs_perf_set_close(struct hs_perf_set *set)
{
	if (!set)
		return;
	g_ptr_array_unref(set->slots);
	g_free(set->stack_room);
	g_free(set);
}

/*
 * A pinned event that once finds no free counter reads as empty, until it is enabled again.
 * Returns whether the first did. Others, and inherited copies, are enabled on the off chance.
 */
static bool revive(const struct slot *slot)
{
	const GArray *pinned = slot->leaders->len ? slot->leaders : slot->fds;
	u64 reading[2] = {};

	if (!pinned->len)
		return false;
	u32 first = MIN(slot->set->level, pinned->len - 1);
	bool was_evicted = !read(g_array_index(pinned, int, first), reading, sizeof(reading));
	bool may_await_exec = slot->set->scope->from_exec && !was_evicted && !reading[0];

	for (u32 i = 0; !may_await_exec && i < pinned->len; i++)
		if (pinned == slot->leaders || IS_CHOSEN(slot, i))
			ioctl(g_array_index(pinned, int, i), PERF_EVENT_IOC_ENABLE, 0);
	return was_evicted;
}

static void revive_if_due(struct hs_perf_set *set)
{
	if ((!set->spec.attr.pinned && !set->spec.leader) || hs_now_ns() < set->next_revival_ns)
		return;
	set->next_revival_ns = hs_now_ns() + REVIVAL_INTERVAL_NS;
	for (u32 i = 0; i < set->slots->len; i++)
		hs_sink_report_evictions(set->sink, revive(set->slots->pdata[i]));
}

/* Off before on, so that one counter is enough and no work is sampled twice. */
static void switch_events(const struct hs_perf_set *set)
{
	hs_for_each(const struct slot, slot, set->slots) {
		for (u32 j = 0; j < slot->fds->len; j++)
			if (!set->is_running || !IS_CHOSEN(slot, j))
				ioctl(FD(slot, j), PERF_EVENT_IOC_DISABLE, 0);
		for (u32 j = 0; set->is_running && j < slot->fds->len; j++)
			if (IS_CHOSEN(slot, j))
				ioctl(FD(slot, j), PERF_EVENT_IOC_ENABLE, 0);
	}
}

void hs_perf_set_choose_period(struct hs_perf_set *set, u32 level)
{
	set->level = level;
	switch_events(set);
	set->repeat_choice_ns = hs_now_ns() + LONGEST_FORK_NS;
}

/* A task that was being forked has copied the old states, and was not yet there to be switched. */
static void repeat_choice_if_due(struct hs_perf_set *set)
{
	if (!set->repeat_choice_ns || hs_now_ns() < set->repeat_choice_ns)
		return;
	set->repeat_choice_ns = 0;
	switch_events(set);
}

void hs_perf_set_run(struct hs_perf_set *set, bool running)
{
	if (!running) {
		set->next_revival_ns = 0;
		revive_if_due(set); /* only so that a last eviction is told of */
	}
	set->is_running = running;
	if (!running || !set->scope->from_exec)
		switch_events(set);
}

static void consume_record(void *context, const struct perf_event_header *header,
			   struct hs_cursor body)
{
	struct slot *slot = context;
	const struct hs_perf_set_spec *spec = &slot->set->spec;
	struct hs_event event;

	if (hs_perf_record_decode(&spec->attr, header, body, &event) <= 0)
		return;
	event.cpu = slot->cpu;
	if (slot->set->stack_room && event.type == HS_EVENT_SAMPLE)
		hs_perf_sample_add_stack(&spec->attr, body, slot->set->stack_room, &event.sample);
	if (header->type == PERF_RECORD_LOST) {
		event.loss.kind = spec->loss_kind;
		slot->reported_lost += event.loss.count;
	}
	spec->deliver(spec->context, &event);
}

/* The kernel tells of a loss only with the next record that fits, which may never come. */
static void report_last_losses(struct slot *slot)
{
	struct {
		u64 count, lost;
	} reading;
	u64 lost = 0;

	for (u32 i = 0; i < slot->fds->len; i++)
		if (read(FD(slot, i), &reading, sizeof(reading)) == sizeof(reading))
			lost += reading.lost;
	hs_sink_report_loss(slot->set->sink, slot->set->spec.loss_kind, slot->cpu, lost,
			    &slot->reported_lost);
}

static void drain_slot(struct slot *slot, bool is_last_time)
{
	hs_perf_ring_drain(&slot->ring, consume_record, slot);
	if (is_last_time && slot->ring.page)
		report_last_losses(slot);
}

void hs_perf_set_drain(struct hs_perf_set *set)
{
	repeat_choice_if_due(set);
	if (set->is_running)
		revive_if_due(set);
	for (u32 i = 0; i < set->slots->len; i++)
		drain_slot(set->slots->pdata[i], !set->is_running);
}

int hs_perf_set_reopen_cpu(struct hs_perf_set *set, int cpu, struct hs_err *err)
{
	if (set->scope->tids)
		return 0;
	for (u32 i = 0; i < set->slots->len; i++) {
		struct slot *slot = set->slots->pdata[i];

		if (slot->cpu == cpu) {
			drain_slot(slot, true);
			g_ptr_array_remove_index(set->slots, i);
			break;
		}
	}
	return open_slot(set, cpu, err);
}
