// SPDX-License-Identifier: GPL-2.0
/* A PMU for guests that have none. It is for tests only, and is never installed. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "pmu.h"

static struct unit first_unit, second_unit;
static struct tracepoint *switch_tracepoint;

/* Finds a function that is not exported: a kprobe reveals the function that finds the others. */
void *pmu_kernel_function(const char *name)
{
	static unsigned long (*look_up)(const char *name);
	struct kprobe probe = { .symbol_name = "kallsyms_lookup_name" };

	if (!look_up) {
		if (register_kprobe(&probe))
			return NULL;
		look_up = (void *)probe.addr;
		unregister_kprobe(&probe);
	}
	return (void *)look_up(name);
}

int pmu_ibs_type(void)
{
	return second_unit.pmu.type;
}

static int register_unit(struct unit *unit, const char *name, enum unit_kind kind, int only_cpu)
{
	unit->kind = kind;
	unit->only_cpu = only_cpu;
	unit->pmu.module = THIS_MODULE;
	unit->pmu.attr_groups = kind == UNIT_IBS ? pmu_ibs_attributes : pmu_core_attributes;
	unit->pmu.task_ctx_nr =
		kind == UNIT_IBS && !HAS_PMU_CONTEXTS ? perf_invalid_context : perf_hw_context;
	unit->pmu.capabilities = pmu_model.hybrid ? PERF_PMU_CAP_EXTENDED_HW_TYPE : 0;
	pmu_set_operations(&unit->pmu);
	return perf_pmu_register(&unit->pmu, name, kind == UNIT_CORE ? PERF_TYPE_RAW : -1);
}

static int register_units(void)
{
	int ret = register_unit(&first_unit, pmu_model.hybrid ? "cpu_core" : "cpu", UNIT_CORE,
				pmu_model.hybrid && !pmu_atoms_off ? 0 : -1);

	if (ret)
		return ret;
	if (pmu_model.hybrid)
		ret = register_unit(&second_unit, "cpu_atom", UNIT_ATOM,
				    pmu_atoms_off ? NO_CPU : 1);
	if (pmu_model.amd)
		ret = register_unit(&second_unit, "ibs_op", UNIT_IBS, -1);
	if (ret)
		perf_pmu_unregister(&first_unit.pmu);
	return ret;
}

static void unregister_units(void)
{
	if (pmu_model.hybrid || pmu_model.amd)
		perf_pmu_unregister(&second_unit.pmu);
	perf_pmu_unregister(&first_unit.pmu);
}

static void on_switch(void *data, bool preempt, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
	pmu_switch_tasks(next);
}

static void find_switch_tracepoint(struct tracepoint *tracepoint, void *data)
{
	if (!strcmp(tracepoint->name, "sched_switch"))
		switch_tracepoint = tracepoint;
}

static int watch_switches(void)
{
	for_each_kernel_tracepoint(find_switch_tracepoint, NULL);
	if (!switch_tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(switch_tracepoint, on_switch, NULL);
}

static void unwatch_switches(void)
{
	tracepoint_probe_unregister(switch_tracepoint, on_switch, NULL);
	tracepoint_synchronize_unregister();
}

static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ pmu_model_init, pmu_model_exit },	  { pmu_counting_init, pmu_counting_exit },
	{ pmu_sampling_init, pmu_sampling_exit }, { pmu_stepping_init, pmu_stepping_exit },
	{ pmu_scripts_init, pmu_scripts_exit },	  { watch_switches, unwatch_switches },
	{ register_units, unregister_units },
};

static void exit_parts(size_t count)
{
	while (count--)
		parts[count].exit();
}

static int __init load(void)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(parts); i++) {
		ret = parts[i].init();
		if (ret)
			exit_parts(i);
	}
	return ret;
}

static void __exit unload(void)
{
	exit_parts(ARRAY_SIZE(parts));
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("An emulated PMU for hwsamp's tests");
MODULE_LICENSE("GPL");
