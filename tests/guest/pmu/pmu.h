/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The emulated PMU's parts. docs/internals/emulated-pmu.md describes the whole.
 *
 * A CPU's state is touched only by that CPU, with interrupts off. Its NMI is sent by the same
 * code, which waits for it, so it never interrupts a change.
 */
#ifndef EMULATED_PMU_H
#define EMULATED_PMU_H

#include <linux/hrtimer.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#include "script.h"

#define HAS_PMU_CONTEXTS (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0))
#define MAX_ACTIVE 40
#define NO_CPU INT_MAX

/* Encodings that the rules single out. */
#define MEM_LOADS 0x01cd
#define MEM_LOADS_AUX 0x8203
#define IBS_COUNT_OPS BIT(19)
#define BRS_EVENT 0x00c4

enum unit_kind {
	UNIT_CORE,
	UNIT_ATOM,
	UNIT_IBS,
};

/* One entry of /sys/bus/event_source/devices. */
struct unit {
	struct pmu pmu;
	enum unit_kind kind;
	int only_cpu; /* -1 for all, or NO_CPU */
};

struct identity {
	char vendor[16];
	u8 family, model, stepping;
};

struct model {
	const char *name;
	struct identity identity;
	int counters, fixed_counters, max_precise, branches;
	bool metrics; /* slots and topdown-*, and mem-loads needs mem-loads-aux */
	bool hybrid;
	bool amd;
	bool brs; /* branch stacks come with one event only */
	bool lbr_runs_on; /* it does not freeze at an overflow */
};

enum fault {
	FAULT_NONE,
	FAULT_OVERCOUNT,
	FAULT_SKID,
	FAULT_EMPTY_STACKS,
	FAULT_WRONG_BRANCHES,
	FAULT_WRONG_ADDRESSES,
	FAULT_NO_INTERRUPTS,
	FAULT_SLOW_READS,
};

/* What the PMU keeps for a perf_event. */
struct counter {
	u64 counted_until_ns;
	u64 code; /* the event, as scripts name it */
	u64 millionths; /* of an event, not yet counted */
	u64 owed; /* overflows not yet delivered */
	u64 unsampled; /* events since the last sample */
	bool large_pebs;
	unsigned int buffered;
};

struct instruction {
	u64 ip, address;
	bool branch, taken, load, store;
};

struct stepper {
	struct task_struct *task; /* NULL unless its trap flag is set */
	bool exact; /* following the task for good, not for one sample */
	struct pt_regs before; /* at the instruction that will trap */
	struct instruction last;
	struct perf_branch_entry branches[PMU_MAX_BRANCHES]; /* newest first */
	unsigned int branch_count, steps, steps_since_branch, chances_to_pass;
	u64 exec_id, began_ns, rest_until_ns;
	const struct task_struct *rested; /* whose trace is complete, and good until then */
};

struct core {
	struct perf_event *active[MAX_ACTIVE];
	unsigned int active_count;
	struct task_struct *leaving; /* stays current until its context switch is over */
	struct hrtimer timer;
	struct stepper stepper;
	/* For the NMI: where the task was, and whether the stepper has just traced it there. */
	struct pt_regs *interrupted;
	bool traced, has_recent_trace;
	bool synchronous; /* the task has asked for its samples itself */
};

DECLARE_PER_CPU(struct core, pmu_cores);

#define for_each_running(event, core)                                              \
	for (unsigned int at = 0; at < (core)->active_count; at++)                 \
		if (((event) = (core)->active[at])->hw.state & PERF_HES_STOPPED) { \
		} else

static inline struct unit *unit_of(struct perf_event *event)
{
	return container_of(event->pmu, struct unit, pmu);
}

static inline struct counter *counter_of(struct perf_event *event)
{
	return event->pmu_private;
}

/* main.c */
void *pmu_kernel_function(const char *name);
int pmu_ibs_type(void);

/* model.c */
extern struct model pmu_model;
extern bool pmu_watchdog, pmu_atoms_off;
int pmu_model_init(void);
void pmu_model_exit(void);
bool pmu_has_fault(enum fault fault);
bool pmu_is_filtered(u64 code);

/* events.c */
int pmu_event_code(struct perf_event *event, u64 *code);
u64 pmu_canonical_code(u64 config);
u64 pmu_usual_rate(u64 code);
bool pmu_instruction_counts_as(const struct instruction *instruction, u64 code);
bool pmu_is_memory_code(u64 code);

/* rules.c */
int pmu_event_init(struct perf_event *event);
bool pmu_events_fit(struct perf_event *const *events, unsigned int count, bool with_watchdog);

/* counting.c */
int pmu_counting_init(void);
void pmu_counting_exit(void);
void pmu_set_operations(struct pmu *pmu);
void pmu_count_instruction(struct core *core, const struct instruction *instruction);
void pmu_catch_up(struct core *core);
void pmu_plan(struct core *core, struct task_struct *task);
void pmu_sync(void);
void pmu_switch_tasks(struct task_struct *next);

/* sampling.c */
int pmu_sampling_init(void);
void pmu_sampling_exit(void);
bool pmu_wants_trace(struct perf_event *event);
void pmu_interrupt(struct core *core, struct pt_regs *regs, bool traced);

/* script.c: a script stays valid while interrupts are off. */
struct script {
	struct list_head link;
	struct task_struct *owner;
	struct pmu_script *shared;
	u64 counted[PMU_MAX_EVENTS]; /* how much of each event's count the counters have seen */
};

int pmu_scripts_init(void);
void pmu_scripts_exit(void);
struct script *pmu_script_of(struct task_struct *task);
int pmu_script_find(const struct script *script, u64 code);
bool pmu_is_self_check(const struct task_struct *task);
bool pmu_is_single_stepped(struct task_struct *task);

static inline unsigned int script_event_count(const struct script *script)
{
	return min_t(u32, READ_ONCE(script->shared->event_count), PMU_MAX_EVENTS);
}

/* stepping.c */
int pmu_stepping_init(void);
void pmu_stepping_exit(void);
void pmu_step_begin(struct stepper *stepper, struct task_struct *task, bool exact);
bool pmu_has_recent_trace(const struct stepper *stepper);
void pmu_step_end(struct stepper *stepper);

/* sysfs.c */
extern const struct attribute_group *pmu_core_attributes[], *pmu_ibs_attributes[];

#endif
