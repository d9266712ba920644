// SPDX-License-Identifier: GPL-2.0
/* The counters: they follow the time or the progress of whichever task is on the CPU. */
#include <asm/irq_regs.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>

#include "pmu.h"

#define MILLION 1000000
#define KERNEL_SHARE 16 /* one part in this many is what a kernel-only event counts */
#define IDLE_SHARE 2 /* of a task's rates: the idle task polls, and takes interrupts */
#define VCPU_NAME "vcpu"
#define SHORTEST_WAIT_NS (50 * NSEC_PER_USEC)
#define RETRY_NS NSEC_PER_MSEC
#define SLOW_READ_NS (150 * NSEC_PER_USEC)
/* A task may raise its rates without saying so. */
#define LONGEST_WAIT_NS (10 * NSEC_PER_MSEC)

DEFINE_PER_CPU(struct core, pmu_cores);

static bool scripted_only;
module_param(scripted_only, bool, 0644);
static atomic_t switch_reads;
module_param_named(switch_reads, switch_reads.counter, int, 0644);

/* In events per million nanoseconds. */
static u64 rate_of(struct perf_event *event, struct task_struct *task, struct script *script)
{
	u64 code = counter_of(event)->code, rate;
	int index = pmu_script_find(script, code);

	if ((task->flags & PF_KTHREAD && event->attr.exclude_kernel) || pmu_is_single_stepped(task))
		return 0;
	if (index >= 0)
		rate = READ_ONCE(script->shared->events[index].per_million_cycles);
	else if (script && code == PMU_CYCLES)
		rate = pmu_usual_rate(code);
	else if (scripted_only || (script && script->shared->others_are_zero))
		rate = 0;
	else
		rate = pmu_usual_rate(code);
	if (is_idle_task(task))
		return rate / IDLE_SHARE;
	return event->attr.exclude_user ? rate / KERNEL_SHARE : rate;
}

static void add_to_count(struct perf_event *event, u64 amount)
{
	struct hw_perf_event *hw = &event->hw;
	struct counter *counter = counter_of(event);
	u64 overflows;
	s64 left;

	if (pmu_is_filtered(counter->code) ||
	    (event->attr.exclude_guest && !strcmp(current->comm, VCPU_NAME)))
		return;
	local64_add(pmu_has_fault(FAULT_OVERCOUNT) ? 2 * amount : amount, &event->count);
	if (!is_sampling_event(event) || pmu_has_fault(FAULT_NO_INTERRUPTS))
		return;
	counter->unsampled += amount;
	left = local64_sub_return(amount, &hw->period_left);
	if (left > 0)
		return;
	overflows = 1 + -left / hw->sample_period;
	counter->owed += overflows;
	local64_add(overflows * hw->sample_period, &hw->period_left);
}

void pmu_count_instruction(struct core *core, const struct instruction *instruction)
{
	struct perf_event *event;

	for_each_running(event, core)
		if (!event->attr.exclude_user &&
		    pmu_instruction_counts_as(instruction, counter_of(event)->code))
			add_to_count(event, 1);
}

/* Only the task that made a script can publish progress in it. */
static int progress_index(struct perf_event *event, struct task_struct *task,
			  const struct script *script)
{
	if (!script || script->owner != task || event->attr.exclude_user)
		return -1;
	return pmu_script_find(script, counter_of(event)->code);
}

static void forget_progress(struct task_struct *task, struct script *script)
{
	if (script && script->owner == task)
		for (unsigned int i = 0; i < script_event_count(script); i++)
			script->counted[i] = script->shared->events[i].count;
}

static void count_time(struct core *core, struct perf_event *event, struct script *script, u64 now)
{
	struct counter *counter = counter_of(event);
	s64 elapsed = now - counter->counted_until_ns;
	u64 millionths;

	counter->counted_until_ns = now;
	/* Counted, a slow switch would give the next task events at the rates of this one. */
	if (elapsed < 0 || core->leaving == current)
		return;
	millionths = counter->millionths + elapsed * rate_of(event, current, script);
	counter->millionths = millionths % MILLION;
	add_to_count(event, millionths / MILLION);
}

static void count_progress(struct core *core, struct script *script)
{
	struct perf_event *event;

	if (!script || script->owner != current)
		return;
	for (int i = 0; i < script_event_count(script); i++) {
		u64 progress = script->shared->events[i].count - script->counted[i];

		if (!progress)
			continue;
		script->counted[i] += progress;
		for_each_running(event, core)
			if (progress_index(event, current, script) == i)
				add_to_count(event, progress);
	}
}

void pmu_catch_up(struct core *core)
{
	struct script *script = pmu_script_of(current);
	u64 now = ktime_get_mono_fast_ns();
	struct perf_event *event;

	for_each_running(event, core)
		count_time(core, event, script, now);
	count_progress(core, script);
}

static u64 events_until_sample(struct perf_event *event)
{
	return counter_of(event)->owed ? 0 : local64_read(&event->hw.period_left);
}

static void publish_due_counts(struct core *core, struct task_struct *task, struct script *script)
{
	struct pmu_scripted_event *scripted = script->shared->events;
	struct perf_event *event;

	for (unsigned int i = 0; i < script_event_count(script); i++)
		scripted[i].due = U64_MAX;
	for_each_running(event, core) {
		int i = progress_index(event, task, script);

		if (i >= 0 && is_sampling_event(event))
			scripted[i].due = min(scripted[i].due,
					      script->counted[i] + events_until_sample(event));
	}
}

static u64 time_until_sample(struct perf_event *event, u64 rate)
{
	if (counter_of(event)->owed)
		return RETRY_NS;
	return mul_u64_u64_div_u64(min_t(u64, events_until_sample(event), U32_MAX), MILLION, rate) +
	       1;
}

/* Arranges to hear of the next overflow in @task, which is on the CPU or about to be. */
void pmu_plan(struct core *core, struct task_struct *task)
{
	struct script *script = pmu_script_of(task);
	u64 wait_ns = U64_MAX;
	struct perf_event *event;

	if (script && script->owner == task)
		publish_due_counts(core, task, script);
	if (!core->active_count || (core->stepper.exact && !pmu_is_single_stepped(task)))
		pmu_step_end(&core->stepper);
	else if (!core->stepper.exact && pmu_is_single_stepped(task))
		pmu_step_begin(&core->stepper, task, true);
	/* Timers cannot be set from an NMI. Whoever sent it plans again afterwards. */
	if (in_nmi())
		return;
	for_each_running(event, core) {
		u64 rate = is_sampling_event(event) ? rate_of(event, task, script) : 0;

		if (rate)
			wait_ns = min(wait_ns, time_until_sample(event, rate));
	}
	if (wait_ns == U64_MAX)
		return;
	wait_ns = clamp_t(u64, wait_ns, SHORTEST_WAIT_NS, LONGEST_WAIT_NS);
	/* Never postponed, or frequent planning would keep it from firing. */
	if (!hrtimer_is_queued(&core->timer) ||
	    ktime_to_ns(hrtimer_expires_remaining(&core->timer)) > (s64)wait_ns)
		hrtimer_start(&core->timer, wait_ns, HRTIMER_MODE_REL_PINNED_HARD);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct core *core = container_of(timer, struct core, timer);
	struct pt_regs *regs = get_irq_regs();

	pmu_catch_up(core);
	if (regs)
		pmu_interrupt(core, regs, false);
	pmu_plan(core, current);
	return HRTIMER_NORESTART;
}

void pmu_sync(void)
{
	struct core *core;

	local_irq_disable();
	core = this_cpu_ptr(&pmu_cores);
	pmu_catch_up(core);
	core->synchronous = true;
	pmu_interrupt(core, task_pt_regs(current), false);
	core->synchronous = false;
	pmu_plan(core, current);
	local_irq_enable();
}

void pmu_switch_tasks(struct task_struct *next)
{
	struct core *core = this_cpu_ptr(&pmu_cores);

	if (core->active_count)
		pmu_catch_up(core);
	core->leaving = current;
	if (!core->active_count)
		return;
	pmu_step_end(&core->stepper);
	forget_progress(next, pmu_script_of(next));
	pmu_plan(core, next);
}

static void start(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&pmu_cores);

	pmu_catch_up(core);
	counter_of(event)->counted_until_ns = ktime_get_mono_fast_ns();
	event->hw.state = 0;
	if (is_sampling_event(event) && local64_read(&event->hw.period_left) <= 0)
		local64_set(&event->hw.period_left, event->hw.sample_period);
	pmu_plan(core, current);
}

static void stop(struct perf_event *event, int flags)
{
	pmu_catch_up(this_cpu_ptr(&pmu_cores));
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&pmu_cores);

	if (core->active_count == MAX_ACTIVE)
		return -EAGAIN;
	core->active[core->active_count] = event;
	if (!pmu_events_fit(core->active, core->active_count + 1, pmu_watchdog))
		return -EAGAIN;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	core->active_count++;
	if (flags & PERF_EF_START)
		start(event, PERF_EF_RELOAD);
	return 0;
}

static void del(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&pmu_cores);

	stop(event, PERF_EF_UPDATE);
	for (unsigned int i = 0; i < core->active_count; i++)
		if (core->active[i] == event)
			core->active[i] = core->active[--core->active_count];
	if (core->active_count)
		return;
	pmu_step_end(&core->stepper);
	hrtimer_try_to_cancel(&core->timer);
}

/* Not udelay(): at its PAUSE, QEMU runs the other CPU for as long as that has work. */
static void stall(u64 duration_ns)
{
	u64 end_ns = ktime_get_mono_fast_ns() + duration_ns;

	while (ktime_get_mono_fast_ns() < end_ns)
		;
}

/* To catch up with every event at each read would make a large group take a millisecond. */
static void read(struct perf_event *event)
{
	struct script *script;
	struct core *core;
	unsigned long flags;

	local_irq_save(flags);
	core = this_cpu_ptr(&pmu_cores);
	script = pmu_script_of(current);
	if (core->leaving == current)
		atomic_inc(&switch_reads);
	if (pmu_has_fault(FAULT_SLOW_READS))
		stall(SLOW_READ_NS);
	if (!(event->hw.state & PERF_HES_STOPPED))
		count_time(core, event, script, ktime_get_mono_fast_ns());
	count_progress(core, script);
	local_irq_restore(flags);
}

static bool runs_on(const struct unit *unit, int cpu)
{
	return unit->only_cpu < 0 || unit->only_cpu == cpu;
}

#if HAS_PMU_CONTEXTS
static bool filter(struct pmu *pmu, int cpu)
{
	return !runs_on(container_of(pmu, struct unit, pmu), cpu);
}
#else
static int filter_match(struct perf_event *event)
{
	return runs_on(unit_of(event), smp_processor_id());
}
#endif

void pmu_set_operations(struct pmu *pmu)
{
	pmu->event_init = pmu_event_init;
	pmu->add = add;
	pmu->del = del;
	pmu->start = start;
	pmu->stop = stop;
	pmu->read = read;
#if HAS_PMU_CONTEXTS
	pmu->filter = filter;
#else
	pmu->filter_match = filter_match;
	pmu->capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#endif
}

int pmu_counting_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct hrtimer *timer = &per_cpu(pmu_cores, cpu).timer;

		hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		timer->function = on_timer;
	}
	return 0;
}

void pmu_counting_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu(pmu_cores, cpu).timer);
}
