/*
 * Opening an event proves little: guests accept events whose interrupts, branch stacks or
 * addresses never come. A trial samples a thread of our own for a moment and looks at the result.
 */
#pragma once

#include "capture/pmu/sampled_event.h"

/*
 * Fails, saying why, unless @event opens and delivers all that it asks for. -ESTALE means that its
 * branch stacks are overwritten by the kernel's own before they are read.
 */
int hs_trial_run(const struct hs_sampled_event *event, struct hs_err *err);
