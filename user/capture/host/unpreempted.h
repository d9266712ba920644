/*
 * For BPF map calls made while sampling. The kernel runs no BPF sampler on a CPU until such a call
 * is over, so a caller preempted in one would cost other tasks their samples, uncounted.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Makes an ordinary thread real-time, if it has the right to. Give the result to the end. */
static inline bool hs_unpreempted_begin(void)
{
	return sched_getscheduler(0) == SCHED_OTHER &&
	       !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

static inline void hs_unpreempted_end(bool was_raised)
{
	if (was_raised)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){});
}
