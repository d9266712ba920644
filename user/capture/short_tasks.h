/*
 * A new task starts with a whole period before it, so one that ends sooner is never sampled. This
 * tells when such tasks call for a shorter period, and thins the samples that are taken at it.
 */
#pragma once

#include "capture/pmu/sampling.h"

struct hs_short_tasks;

/* Fills in the shorter periods that suit the first event, if any do. Rates are in Hz. */
void hs_short_tasks_plan(struct hs_sampling *sampling, u64 max_rate);

/* @event must outlive it. Without @can_shorten it only keeps count of what is missed. */
struct hs_short_tasks *hs_short_tasks_new(const struct hs_sampled_event *event, bool can_shorten);
void hs_short_tasks_free(struct hs_short_tasks *tasks);

/* Takes every event, in time order. Returns what stands for it until the next call, or NULL. */
const struct hs_event *hs_short_tasks_filter(struct hs_short_tasks *tasks,
					     const struct hs_event *event);
/* Whether to go on at another *@level, as hs_perf_set_choose_period() takes it. Do so at once. */
bool hs_short_tasks_take_change(struct hs_short_tasks *tasks, u32 *level);
/* After the last event: a caveat if notable time went unsampled, once; or NULL. */
const struct hs_event *hs_short_tasks_take_caveat(struct hs_short_tasks *tasks);
