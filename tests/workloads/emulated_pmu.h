/* SPDX-License-Identifier: GPL-2.0 */
/* Lets a workload script the emulated PMU. docs/internals/emulated-pmu.md has examples. */
#ifndef WORKLOADS_EMULATED_PMU_H
#define WORKLOADS_EMULATED_PMU_H

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/guest/pmu/script.h"

#define PMU_INLINE static inline __attribute__((always_inline))

struct scripted_pmu {
	int fd;
	volatile struct pmu_script *script;
};

/* Gives the calling thread an empty script, which also holds for its threads and children. */
static inline struct scripted_pmu pmu_attach(void)
{
	int fd = open(PMU_DEVICE, O_RDWR | O_CLOEXEC);
	void *script =
		mmap(NULL, sizeof(struct pmu_script), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (fd < 0 || script == MAP_FAILED)
		errx(1, "cannot map %s: is the emulated PMU loaded?", PMU_DEVICE);
	return (struct scripted_pmu){ fd, script };
}

/* The system call is inline so that a sample taken in it lies in the caller, and not in libc. */
PMU_INLINE void pmu_sync(struct scripted_pmu pmu)
{
	long result = SYS_ioctl;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(pmu.fd), "S"(PMU_SYNC)
			 : "rcx", "r11", "memory");
}

/* Lists an event in the script. Until it is given a rate, only pmu_count() advances it. */
static inline volatile struct pmu_scripted_event *pmu_event(struct scripted_pmu pmu,
							    uint64_t config)
{
	volatile struct pmu_script *script = pmu.script;
	uint32_t index = 0;

	while (index < script->event_count && script->events[index].config != config)
		index++;
	if (index == PMU_MAX_EVENTS)
		errx(1, "a script holds at most %d events", PMU_MAX_EVENTS);
	if (index == script->event_count) {
		script->events[index].config = config;
		script->event_count = index + 1;
	}
	pmu_sync(pmu);
	return &script->events[index];
}

static inline void pmu_set_rate(struct scripted_pmu pmu, uint64_t config, double per_cycle)
{
	pmu_event(pmu, config)->per_million_cycles = (uint64_t)(per_cycle * 1e6 + 0.5);
	pmu_sync(pmu);
}

/* Counts @amount events. If that ends a period, the sample is delivered before this returns. */
PMU_INLINE void pmu_count(struct scripted_pmu pmu, volatile struct pmu_scripted_event *event,
			  uint64_t amount)
{
	event->count += amount;
	if (event->count >= event->due)
		pmu_sync(pmu);
}

/*
 * Loads a word as PEBS would see it: a watchpoint that this load trips finds it already counted,
 * and a sample of it, which bears its address, comes after it.
 */
PMU_INLINE uint64_t pmu_load(struct scripted_pmu pmu, volatile struct pmu_scripted_event *loads,
			     const volatile uint64_t *word)
{
	uint64_t value;

	loads->count++;
	value = *word;
	if (loads->count >= loads->due) {
		pmu.script->samples[0].address = (uintptr_t)word;
		pmu.script->sample_count = 1;
		pmu_sync(pmu);
	}
	return value;
}

#endif
