// SPDX-License-Identifier: GPL-2.0
/*
 * What a suspend does to tasks and CPUs, by the kernel's own functions. /sys/power/pm_test would
 * also reset the devices, which the guest's 9p root does not survive.
 */
#include <linux/cpu.h>
#include <linux/freezer.h>
#include <linux/module.h>

#include "pmu.h"

#define KERNEL_FUNCTION(name) ((typeof(name) *)pmu_kernel_function(#name))

static int suspend_and_resume(const char *value, const struct kernel_param *parameter)
{
	int ret = KERNEL_FUNCTION(freeze_processes)();

	if (ret)
		return ret;
	ret = KERNEL_FUNCTION(freeze_secondary_cpus)(0);
	KERNEL_FUNCTION(thaw_secondary_cpus)();
	KERNEL_FUNCTION(thaw_processes)();
	return ret;
}

module_param_call(suspend, suspend_and_resume, NULL, NULL, 0200);
