// SPDX-License-Identifier: GPL-2.0
/* Overflows become samples, and reach the perf core from an NMI. */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>

#include "pmu.h"

#define POISON 0xa5
#define PEBS_BUFFER_RECORDS 8
#define MOST_PER_INTERRUPT 256
#define USUAL_LATENCY 7
#define WRONG_PATH_INDEX 2
#define USUAL_SOURCE                                                           \
	(PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, L1) | \
	 PERF_MEM_S(SNOOP, NONE))

struct branch_buffer {
	u64 count, hardware_index; /* the head of struct perf_branch_stack */
	struct perf_branch_entry entries[PMU_MAX_BRANCHES];
};

static DEFINE_PER_CPU(struct branch_buffer, branch_buffers);
static DEFINE_PER_CPU(struct pmu_scripted_sample, samples);
static typeof(perf_event_overflow) *overflow;
static typeof(perf_event_output) *output;

static atomic_t produced, produced_idle, bypassed, throttled;
module_param_named(produced, produced.counter, int, 0644);
module_param_named(produced_idle, produced_idle.counter, int, 0644);
module_param_named(bypassed, bypassed.counter, int, 0644);
module_param_named(throttled, throttled.counter, int, 0644);

static bool is_precise(struct perf_event *event)
{
	return event->attr.precise_ip || unit_of(event)->kind == UNIT_IBS;
}

static bool gives_addresses(struct perf_event *event)
{
	return unit_of(event)->kind == UNIT_IBS ||
	       (event->attr.precise_ip && pmu_is_memory_code(counter_of(event)->code));
}

bool pmu_wants_trace(struct perf_event *event)
{
	return counter_of(event)->owed && !event->attr.exclude_user &&
	       (has_branch_stack(event) || gives_addresses(event));
}

static bool has_scripted_samples(const struct script *script)
{
	return script && READ_ONCE(script->shared->sample_count);
}

/* An old address is not served again: a watchpoint on it would measure the wrong reuse. */
static bool repeats_trace(const struct core *core, struct perf_event *event, struct pt_regs *place)
{
	return !core->traced && user_mode(place) && has_branch_stack(event) &&
	       !gives_addresses(event) && core->has_recent_trace;
}

/* As if a mispredicted branch had led to the oldest one again, which then never retired. */
static void add_wrong_path(struct pmu_scripted_sample *sample)
{
	struct perf_branch_entry *place = &sample->branches[WRONG_PATH_INDEX];

	if (sample->branch_count <= WRONG_PATH_INDEX + 1)
		return;
	memmove(place + 1, place, (sample->branch_count - WRONG_PATH_INDEX - 1) * sizeof(*place));
	*place = sample->branches[sample->branch_count - 1];
	place->spec = PERF_BR_SPEC_WRONG_PATH;
}

static void describe_trace(const struct stepper *stepper, struct perf_event *event,
			   struct pmu_scripted_sample *sample)
{
	const struct instruction *last = &stepper->last;

	sample->ip =
		is_precise(event) && !pmu_has_fault(FAULT_SKID) ? last->ip : stepper->before.ip;
	if (last->load || last->store) {
		sample->address = last->address;
		sample->latency = last->load ? USUAL_LATENCY : 0;
		sample->data_source =
			USUAL_SOURCE | (last->load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE));
	}
	sample->branch_count = stepper->branch_count;
	memcpy(sample->branches, stepper->branches, sizeof(sample->branches));
	if (pmu_model.amd)
		add_wrong_path(sample);
}

static const struct pmu_scripted_sample *next_sample(struct core *core, struct perf_event *event,
						     struct pt_regs *place)
{
	struct pmu_scripted_sample *sample = this_cpu_ptr(&samples);
	struct script *script = pmu_script_of(current);
	u32 count =
		script ? min_t(u32, READ_ONCE(script->shared->sample_count), PMU_MAX_SAMPLES) : 0;
	u64 turn = script ? atomic64_fetch_inc((atomic64_t *)&script->shared->served) : 0;

	if (count)
		return &script->shared->samples[turn % count];
	memset(sample, 0, offsetof(struct pmu_scripted_sample, branches));
	if (core->traced || repeats_trace(core, event, place))
		describe_trace(&core->stepper, event, sample);
	return sample;
}

/* Kernel counters get no defaults, and from Linux 7 on sample_max_stack bounds the stack. */
static u64 stack_limit(struct perf_event *event)
{
	if (!(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_USER) ||
	    pmu_has_fault(FAULT_EMPTY_STACKS))
		return 0;
	return min3((int)event->attr.sample_max_stack, pmu_model.branches, PMU_MAX_BRANCHES);
}

/* An LBR that runs on after the overflow is full of the handler's own branches when it is read. */
static void overwrite_with_handler(struct branch_buffer *buffer)
{
	u64 handler = (u64)overflow;

	buffer->count = pmu_model.branches;
	for (u64 i = 0; i < buffer->count; i++)
		buffer->entries[i] =
			(struct perf_branch_entry){ .from = handler + 5, .to = handler };
}

static void add_branches(struct perf_sample_data *data, struct perf_event *event,
			 const struct pmu_scripted_sample *sample)
{
	struct branch_buffer *buffer = this_cpu_ptr(&branch_buffers);
	struct perf_branch_stack *stack = (struct perf_branch_stack *)buffer;

	memset(buffer, POISON, sizeof(*buffer));
	buffer->count = min_t(u64, READ_ONCE(sample->branch_count), stack_limit(event));
	buffer->hardware_index = -1;
	for (u64 i = 0; i < buffer->count; i++) {
		struct perf_branch_entry *entry = &buffer->entries[i];

		*entry = sample->branches[i];
		if (pmu_model.amd || event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_NO_CYCLES)
			entry->cycles = 0;
		if (pmu_has_fault(FAULT_WRONG_BRANCHES))
			entry->from++;
	}
	if (pmu_model.lbr_runs_on && event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL)
		overwrite_with_handler(buffer);
#if HAS_PMU_CONTEXTS
	perf_sample_save_brstack(data, event, stack, NULL);
#else
	data->br_stack = stack;
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
#endif
}

static void add_memory_fields(struct perf_sample_data *data, u64 wanted,
			      const struct pmu_scripted_sample *sample)
{
	data->addr = wanted & PERF_SAMPLE_ADDR ? sample->address : data->addr;
	if (pmu_has_fault(FAULT_WRONG_ADDRESSES))
		data->addr += PAGE_SIZE;
	if (wanted & PERF_SAMPLE_WEIGHT)
		data->weight.full = sample->latency;
	if (wanted & PERF_SAMPLE_WEIGHT_STRUCT) {
		/* The third part stays poisoned, as Linux 6.1 leaves it unset. */
		data->weight.var1_dw = sample->latency;
		data->weight.var2_w = 0;
	}
	if (wanted & PERF_SAMPLE_DATA_SRC)
		data->data_src.val = sample->data_source;
	data->sample_flags |=
		wanted & (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC);
}

/* Returns whether the perf core has throttled the event. */
static bool deliver(struct core *core, struct perf_event *event, struct pt_regs regs)
{
	const struct pmu_scripted_sample *sample = next_sample(core, event, &regs);
	struct counter *counter = counter_of(event);
	struct perf_sample_data data;

	memset(&data, POISON, sizeof(data));
	perf_sample_data_init(&data, 0, event->hw.last_period);
	regs.ip = sample->ip ?: regs.ip;
	regs.flags &= ~(X86_EFLAGS_TF | PERF_EFLAGS_EXACT);
	if (event->attr.precise_ip >= 2 || unit_of(event)->kind == UNIT_IBS)
		regs.flags |= PERF_EFLAGS_EXACT;
	if (has_branch_stack(event))
		add_branches(&data, event, sample);
	if (gives_addresses(event) && sample->address)
		add_memory_fields(&data, event->attr.sample_type, sample);
	if (!pmu_is_self_check(current))
		atomic_inc(is_idle_task(current) ? &produced_idle : &produced);
	if (counter->large_pebs && ++counter->buffered % PEBS_BUFFER_RECORDS) {
		atomic_inc(&bypassed);
		(*output)(event, &data, &regs);
		return false;
	}
	return (*overflow)(event, &data, &regs);
}

/*
 * The emulator's timers come late. So that periods still add up to the count, a fixed period
 * gets all the samples it is owed, and a frequency gets one that stands for them all.
 */
static void pay_samples(struct core *core, struct perf_event *event, const struct pt_regs *regs)
{
	struct counter *counter = counter_of(event);

	for (int i = 0; i < MOST_PER_INTERRUPT && counter->owed; i++) {
		counter->owed = event->attr.freq ? 0 : counter->owed - 1;
		event->hw.last_period =
			event->attr.freq ? counter->unsampled : event->hw.sample_period;
		counter->unsampled = 0;
		if (deliver(core, event, *regs)) {
			atomic_inc(&throttled);
			event->pmu->stop(event, 0);
			counter->owed = 0;
		}
	}
}

static bool has_user_state(void)
{
	return current->mm && !current->in_execve &&
	       !(current->flags & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER));
}

/* Whether a count that only the task's own progress drives is still short of its PMU_SYNC. */
static bool awaits_sync(const struct core *core, struct perf_event *event)
{
	struct script *script = pmu_script_of(current);
	int index = pmu_script_find(script, counter_of(event)->code);

	return !core->synchronous && !core->traced && index >= 0 &&
	       !script->shared->events[index].per_million_cycles;
}

/* Where a sample of @event would be taken, or NULL if none can be now. */
static struct pt_regs *sample_place(const struct core *core, struct perf_event *event,
				    struct pt_regs *regs)
{
	if (!counter_of(event)->owed || awaits_sync(core, event))
		return NULL;
	if (user_mode(regs))
		return event->attr.exclude_user ? NULL : regs;
	if (!event->attr.exclude_kernel && !has_scripted_samples(pmu_script_of(current)))
		return regs;
	return has_user_state() ? task_pt_regs(current) : NULL;
}

static bool must_trace_first(const struct core *core, struct perf_event *event,
			     struct pt_regs *place)
{
	return !core->traced && !core->synchronous && user_mode(place) && pmu_wants_trace(event) &&
	       !repeats_trace(core, event, place) && !has_scripted_samples(pmu_script_of(current));
}

static int on_nmi(unsigned int type, struct pt_regs *nmi_regs)
{
	struct core *core = this_cpu_ptr(&pmu_cores);
	struct perf_event *event;

	if (!core->interrupted)
		return NMI_DONE;
	for_each_running(event, core) {
		struct pt_regs *place = sample_place(core, event, core->interrupted);

		if (place && !must_trace_first(core, event, place))
			pay_samples(core, event, place);
	}
	WRITE_ONCE(core->interrupted, NULL);
	return NMI_HANDLED;
}

void pmu_interrupt(struct core *core, struct pt_regs *regs, bool traced)
{
	bool ready = false, trace = false;
	struct perf_event *event;

	core->traced = traced;
	core->has_recent_trace = pmu_has_recent_trace(&core->stepper);
	for_each_running(event, core) {
		struct pt_regs *place = sample_place(core, event, regs);

		if (place && must_trace_first(core, event, place))
			trace = true;
		else if (place)
			ready = true;
	}
	if (ready) {
		WRITE_ONCE(core->interrupted, regs);
		apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
		while (READ_ONCE(core->interrupted))
			cpu_relax();
	}
	if (trace)
		pmu_step_begin(&core->stepper, current, false);
}

int pmu_sampling_init(void)
{
	overflow = pmu_kernel_function("perf_event_overflow");
	output = pmu_kernel_function("perf_event_output");
	if (!overflow || !output)
		return -ENOENT;
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
}

void pmu_sampling_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
