// SPDX-License-Identifier: GPL-2.0
/*
 * One thread's watchpoints. A sampled access aims one at its word, and the trap says how many
 * accesses later that word was used again. The clock is the sum of the very counters that sample.
 */
#include <linux/hw_breakpoint.h>
#include <linux/random.h>
#include <linux/timekeeping.h>

#include "watch.h"

#define PARKED 0

static void report(struct hwsamp_watcher *watcher, const struct hwsamp_use *use, u32 outcome,
		   u64 clock, u64 reuse_ip)
{
	struct hwsamp_reuse *record;
	struct hwsamp_ring *ring;
	unsigned long flags;

	local_irq_save(flags);
	ring = this_cpu_ptr(watcher->client->rings);
	record = hwsamp_ring_reserve(ring, sizeof(*record));
	if (record) {
		*record = (struct hwsamp_reuse){
			.header = { .type = HWSAMP_RECORD_REUSE,
				    .size = sizeof(*record),
				    .flags = use->flags,
				    .time_ns = ktime_get_mono_fast_ns(),
				    .pid = watcher->pid,
				    .tid = watcher->tid },
			.outcome = outcome,
			.period = use->period,
			.weight = use->weight,
			.address = use->address,
			.use_ip = use->ip,
			.use_time_ns = use->time_ns,
			.use_clock = use->clock,
			.reuse_ip = reuse_ip,
			.end_clock = clock,
		};
		hwsamp_ring_commit(ring);
	}
	local_irq_restore(flags);
}

static bool runs_here(const struct perf_event *event)
{
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE &&
	       event->oncpu == raw_smp_processor_id();
}

static u64 read_clock(struct hwsamp_watcher *watcher)
{
	u64 clock = 0;

	for (u32 i = 0; i < watcher->counter_count; i++) {
		struct perf_event *counter = watcher->counters[i];

		if (runs_here(counter))
			counter->pmu->read(counter);
		clock += local64_read(&counter->count);
	}
	return clock;
}

/* A pinned counter that once finds no room stays off, and the clock then skips its accesses. */
static bool clock_is_whole(const struct hwsamp_watcher *watcher)
{
	for (u32 i = 0; i < watcher->counter_count; i++)
		if (READ_ONCE(watcher->counters[i]->state) == PERF_EVENT_STATE_ERROR)
			return false;
	return true;
}

/*
 * modify_user_hw_breakpoint() may sleep, and the next access would be gone by then. With
 * interrupts off, nothing can schedule this event in or out. Scheduling it in reads hw.info.
 */
static void aim(struct perf_event *watchpoint, u64 address)
{
	bool is_installed = runs_here(watchpoint);

	if (is_installed)
		watchpoint->pmu->del(watchpoint, 0);
	watchpoint->attr.bp_addr = ALIGN_DOWN(address, HWSAMP_WORD_BYTES);
	watchpoint->hw.info.address = watchpoint->attr.bp_addr;
	if (is_installed)
		watchpoint->pmu->add(watchpoint, PERF_EF_START);
}

static void end_watch(struct hwsamp_watcher *watcher, u32 slot, u32 outcome, u64 clock, u64 ip)
{
	report(watcher, &watcher->slots[slot], outcome, clock, ip);
	watcher->slots[slot].weight = 0;
	aim(watcher->watchpoints[slot], PARKED);
}

static void end_all_watches(struct hwsamp_watcher *watcher, u32 outcome, u64 clock)
{
	for (u32 slot = 0; slot < watcher->watchpoint_count; slot++)
		if (watcher->slots[slot].weight)
			end_watch(watcher, slot, outcome, clock, 0);
}

/* An exec leaves the watchpoints in place, but their words are gone. It can change the tid too. */
static void follow_exec(struct hwsamp_watcher *watcher, u64 clock)
{
	if (watcher->exec_id == current->self_exec_id)
		return;
	end_all_watches(watcher, HWSAMP_REUSE_NEVER, clock);
	watcher->exec_id = current->self_exec_id;
	watcher->tid = task_pid_nr_ns(current, watcher->client->pid_namespace);
}

/* The debug exception, from user mode and with interrupts off. */
static void on_trap(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct hwsamp_watcher *watcher = event->overflow_handler_context;
	u64 clock;

	/* Pairs with the release in hwsamp_watcher_start(). */
	if (!smp_load_acquire(&watcher->is_live))
		return;
	clock = read_clock(watcher);
	follow_exec(watcher, clock);
	if (!clock_is_whole(watcher))
		end_all_watches(watcher, HWSAMP_REUSE_UNFINISHED, clock);
	for (u32 slot = 0; slot < watcher->watchpoint_count; slot++) {
		const struct hwsamp_use *use = &watcher->slots[slot];

		if (watcher->watchpoints[slot] == event && use->weight)
			end_watch(watcher, slot,
				  clock > use->clock ? HWSAMP_REUSE_REUSED
						     : HWSAMP_REUSE_DISORDERED,
				  clock, instruction_pointer(regs));
	}
}

/* Returns the slot that @newcomer may take, or NULL if it lost the draw. */
static struct hwsamp_use *make_room(struct hwsamp_watcher *watcher, struct hwsamp_use *newcomer)
{
	struct hwsamp_use gain;
	struct hwsamp_duel duel;
	u64 random;

	for (u32 slot = 0; slot < watcher->watchpoint_count; slot++)
		if (!watcher->slots[slot].weight)
			return &watcher->slots[slot];

	prandom_bytes_state(&watcher->random, &random, sizeof(random));
	duel = hwsamp_reservoir_draw(watcher->slots, watcher->watchpoint_count, newcomer, random);
	gain = *duel.heir;
	gain.weight = duel.loser->weight;
	report(watcher, duel.loser, HWSAMP_REUSE_EVICTED, newcomer->clock, 0);
	report(watcher, &gain, HWSAMP_REUSE_HEIR, newcomer->clock, 0);
	duel.heir->weight += gain.weight;
	return duel.loser == newcomer ? NULL : duel.loser;
}

static void watch(struct hwsamp_watcher *watcher, struct hwsamp_use *use)
{
	bool clock_skips = xchg(&watcher->was_throttled, false) || !clock_is_whole(watcher);
	struct hwsamp_use *slot;

	use->clock = read_clock(watcher);
	follow_exec(watcher, use->clock);
	if (clock_skips)
		end_all_watches(watcher, HWSAMP_REUSE_UNFINISHED, use->clock);
	if (clock_skips || use->address < HWSAMP_WORD_BYTES || use->address >= TASK_SIZE_MAX) {
		report(watcher, use, HWSAMP_REUSE_MISSED, use->clock, 0);
		return;
	}
	slot = make_room(watcher, use);
	if (!slot)
		return;
	*slot = *use;
	aim(watcher->watchpoints[slot - watcher->slots], use->address);
}

/* Runs as soon as the NMI returns. The NMI itself cannot aim: leaving it restores DR7. */
static void on_aim_work(struct irq_work *work)
{
	struct hwsamp_watcher *watcher = container_of(work, struct hwsamp_watcher, aim_work);
	struct hwsamp_use use = watcher->sampled;

	/* Pairs with the acquire in on_sample(): the copy is complete before it is overwritten. */
	smp_store_release(&watcher->sampled.weight, 0);
	if (current == watcher->task)
		watch(watcher, &use);
	else
		report(watcher, &use, HWSAMP_REUSE_MISSED, 0, 0);
}

/* NMI context. */
static void on_sample(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct hwsamp_watcher *watcher = event->overflow_handler_context;
	const struct hwsamp_watch *request = watcher->request;
	u32 flags = 0;

	/* Pairs with the release in hwsamp_watcher_start(). */
	if (!smp_load_acquire(&watcher->is_live) || !READ_ONCE(watcher->client->running))
		return;
	if (hwsamp_is_throttled(event))
		WRITE_ONCE(watcher->was_throttled, true);
	/* Two counters overflowed in one interrupt: the first sample will do. */
	if (smp_load_acquire(&watcher->sampled.weight))
		return;
	for (u32 i = 0; i < watcher->counter_count; i++)
		if (watcher->counters[i] == event)
			flags = request->events[i].flags;
	watcher->sampled = (struct hwsamp_use){
		.weight = request->period,
		.period = request->period,
		.time_ns = ktime_get_mono_fast_ns(),
		.ip = instruction_pointer(regs),
		.address = hwsamp_perf_fields(data) & PERF_SAMPLE_ADDR ? data->addr : 0,
		.flags = flags,
	};
	irq_work_queue(&watcher->aim_work);
}

static int open_counters(struct hwsamp_watcher *watcher, const struct hwsamp_watch *request)
{
	for (u32 i = 0; i < request->event_count; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = request->events[i].type,
			.config = request->events[i].config,
			.precise_ip = request->events[i].precise_ip,
			.sample_period = request->period,
			.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR,
			.pinned = 1, /* a clock must not be multiplexed */
			.disabled = 1,
			.exclude_kernel = 1,
			.exclude_guest = 1,
			.wakeup_events = 1, /* rules out large PEBS */
		};
		struct perf_event *event = perf_event_create_kernel_counter(
			&attr, -1, watcher->task, on_sample, watcher);

		if (IS_ERR(event))
			return PTR_ERR(event);
		watcher->counters[watcher->counter_count++] = event;
		if (is_software_event(event))
			return -EINVAL;
	}
	return 0;
}

/* Takes what a debugger has left. */
static int open_watchpoints(struct hwsamp_watcher *watcher, u32 wanted)
{
	struct perf_event_attr attr;

	hw_breakpoint_init(&attr);
	attr.bp_addr = PARKED;
	attr.bp_len = HWSAMP_WORD_BYTES;
	attr.bp_type = HW_BREAKPOINT_RW;
	attr.exclude_kernel = 1;
	while (watcher->watchpoint_count < wanted) {
		struct perf_event *event =
			register_user_hw_breakpoint(&attr, on_trap, watcher, watcher->task);

		if (IS_ERR(event))
			return watcher->watchpoint_count ? 0 : PTR_ERR(event);
		watcher->watchpoints[watcher->watchpoint_count++] = event;
	}
	return 0;
}

static void release_events(struct hwsamp_watcher *watcher)
{
	while (watcher->counter_count)
		perf_event_release_kernel(watcher->counters[--watcher->counter_count]);
	while (watcher->watchpoint_count)
		unregister_hw_breakpoint(watcher->watchpoints[--watcher->watchpoint_count]);
}

void hwsamp_watcher_init(struct hwsamp_watcher *watcher, struct hwsamp_client *client,
			 const struct hwsamp_watch *request, struct task_struct *task)
{
	*watcher = (struct hwsamp_watcher){
		.client = client,
		.request = request,
		.task = task,
		.pid = task_tgid_nr_ns(task, client->pid_namespace),
		.tid = task_pid_nr_ns(task, client->pid_namespace),
		.aim_work = IRQ_WORK_INIT_HARD(on_aim_work),
		.exec_id = READ_ONCE(task->self_exec_id),
	};
	prandom_seed_state(&watcher->random, get_random_u64());
}

int hwsamp_watcher_start(struct hwsamp_watcher *watcher)
{
	int ret = open_counters(watcher, watcher->request)
			  ?: open_watchpoints(watcher, watcher->request->watchpoint_count);

	if (ret) {
		release_events(watcher);
		return ret;
	}
	for (u32 i = 0; i < watcher->counter_count; i++)
		perf_event_enable(watcher->counters[i]);
	/* The handlers must find every event in place, and the whole clock running. */
	smp_store_release(&watcher->is_live, true);
	return 0;
}

void hwsamp_watcher_stop(struct hwsamp_watcher *watcher)
{
	bool words_are_gone = watcher->task->flags & PF_EXITING ||
			      watcher->exec_id != READ_ONCE(watcher->task->self_exec_id);

	WRITE_ONCE(watcher->is_live, false);
	/* Each waits for the thread's CPU to take an interrupt, and so for any handler there. */
	for (u32 i = 0; i < watcher->watchpoint_count; i++)
		perf_event_disable(watcher->watchpoints[i]);
	for (u32 i = 0; i < watcher->counter_count; i++)
		perf_event_disable(watcher->counters[i]);
	irq_work_sync(&watcher->aim_work);
	end_all_watches(watcher, words_are_gone ? HWSAMP_REUSE_NEVER : HWSAMP_REUSE_UNFINISHED,
			read_clock(watcher));
	release_events(watcher);
}

void hwsamp_watcher_report_unwatched(struct hwsamp_watcher *watcher)
{
	struct hwsamp_use none = { .time_ns = ktime_get_mono_fast_ns() };

	report(watcher, &none, HWSAMP_REUSE_UNWATCHED, 0, 0);
}
