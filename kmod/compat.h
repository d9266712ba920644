/* SPDX-License-Identifier: GPL-2.0 */
/* Every test of the kernel's version is here. */
#ifndef HWSAMP_COMPAT_H
#define HWSAMP_COMPAT_H

#include <linux/irq_work.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "hwsamp needs Linux 5.10 or later"
#elif LINUX_VERSION_CODE < KERNEL_VERSION(5, 12, 0)
#define HWSAMP_PERF_WEIGHT PERF_SAMPLE_WEIGHT
#define hwsamp_perf_weight(data) ((data)->weight)
#else
#define HWSAMP_PERF_WEIGHT PERF_SAMPLE_WEIGHT_STRUCT
#define hwsamp_perf_weight(data) ((data)->weight.full)
#endif

/* Linux 5.11 added it. */
#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function)                                        \
	{                                                                   \
		.flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) \
	}
#endif

/*
 * Since Linux 6.1 a field holds rubbish unless its bit is in sample_flags. Before, all were set, if
 * only to zero or "not available". Kbuild looks for the field, as RHEL 9 has it in its 5.14.
 */
static inline u64 hwsamp_perf_fields(const struct perf_sample_data *data)
{
#ifdef HWSAMP_HAS_SAMPLE_FLAGS
	return data->sample_flags;
#else
	return U64_MAX;
#endif
}

#endif
