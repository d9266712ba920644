// SPDX-License-Identifier: GPL-2.0
/* The CPUs that can be imitated, and the parameters that vary them. */
#include <linux/module.h>

#include "pmu.h"

static const struct model models[] = {
	{ "skylake", { "GenuineIntel", 6, 0x9e, 10 }, 4, 3, 3, 32 },
	{ "goldencove", { "GenuineIntel", 6, 0x8f, 8 }, 8, 4, 3, 32, .metrics = true },
	{ "hybrid", { "GenuineIntel", 6, 0x97, 2 }, 8, 4, 3, 32, .metrics = true, .hybrid = true },
	{ "meteorlake",
	  { "GenuineIntel", 6, 0xaa, 4 },
	  8,
	  4,
	  3,
	  32,
	  .metrics = true,
	  .hybrid = true },
	{ "zen3", { "AuthenticAMD", 25, 0x01, 1 }, 6, 0, 0, 16, .amd = true, .brs = true },
	{ "zen4", { "AuthenticAMD", 25, 0x11, 1 }, 6, 0, 0, 16, .amd = true, .lbr_runs_on = true },
	{ "guest", { "GenuineIntel", 6, 0x9e, 10 }, 4, 3, 0, 0 },
	{ "guest-without-slots", { "GenuineIntel", 6, 0x8f, 8 }, 8, 3, 0, 0 },
};

static const char *const fault_names[] = {
	[FAULT_NONE] = "none",
	[FAULT_OVERCOUNT] = "overcount",
	[FAULT_SKID] = "skid",
	[FAULT_EMPTY_STACKS] = "empty-stacks",
	[FAULT_WRONG_BRANCHES] = "wrong-branches",
	[FAULT_WRONG_ADDRESSES] = "wrong-addresses",
	[FAULT_NO_INTERRUPTS] = "no-interrupts",
	[FAULT_SLOW_READS] = "slow-reads",
};

struct model pmu_model = {
	.counters = -1, .fixed_counters = -1, .max_precise = -1, .branches = -1
};
bool pmu_watchdog, pmu_atoms_off;
static uint filtered_codes[16], filtered_count;
static char *model_name = "skylake";
static unsigned long present_faults;

static int set_fault(const char *name, const struct kernel_param *parameter)
{
	int found = sysfs_match_string(fault_names, name);

	if (found < 0)
		return found;
	present_faults = found == FAULT_NONE ? 0 : present_faults | BIT(found);
	return 0;
}

module_param_named(model, model_name, charp, 0444);
module_param_named(counters, pmu_model.counters, int, 0644);
module_param_named(fixed_counters, pmu_model.fixed_counters, int, 0644);
module_param_named(max_precise, pmu_model.max_precise, int, 0644);
module_param_named(branches, pmu_model.branches, int, 0644);
module_param_named(watchdog, pmu_watchdog, bool, 0644);
module_param_named(atoms_off, pmu_atoms_off, bool, 0444);
module_param_array_named(filtered, filtered_codes, uint, &filtered_count, 0644);
module_param_call(fault, set_fault, NULL, NULL, 0200);

bool pmu_has_fault(enum fault fault)
{
	return present_faults & BIT(fault);
}

/* KVM accepts an event that its filter denies, and leaves the counter as it is. */
bool pmu_is_filtered(u64 code)
{
	for (uint i = 0; i < filtered_count; i++)
		if (filtered_codes[i] == code)
			return true;
	return false;
}

static void override(int *value, int given)
{
	if (given >= 0)
		*value = given;
}

/* Changes what /proc/cpuinfo shows. The kernel goes by boot_cpu_data, which stays as it is. */
static void show_identity(const struct identity *identity)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct cpuinfo_x86 *info = &cpu_data(cpu);

		strscpy(info->x86_vendor_id, identity->vendor, sizeof(info->x86_vendor_id));
		info->x86 = identity->family;
		info->x86_model = identity->model;
		info->x86_stepping = identity->stepping;
	}
}

void pmu_model_exit(void)
{
	const struct cpuinfo_x86 *boot = &boot_cpu_data;
	struct identity identity = { "", boot->x86, boot->x86_model, boot->x86_stepping };

	strscpy(identity.vendor, boot->x86_vendor_id, sizeof(identity.vendor));
	show_identity(&identity);
}

int pmu_model_init(void)
{
	const struct model given = pmu_model;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (strcmp(models[i].name, model_name))
			continue;
		pmu_model = models[i];
		override(&pmu_model.counters, given.counters);
		override(&pmu_model.fixed_counters, given.fixed_counters);
		override(&pmu_model.max_precise, given.max_precise);
		override(&pmu_model.branches, given.branches);
		show_identity(&pmu_model.identity);
		return 0;
	}
	pr_err("emulated_pmu: there is no model %s\n", model_name);
	return -EINVAL;
}
