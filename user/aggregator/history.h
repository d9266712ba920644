/* Cuts each task's samples into intervals for its timeline, and forgets what has grown old. */
#pragma once

#include "profile/profile.h"

void hs_history_add(struct hs_profile *profile, const struct hs_event *event,
		    const struct hs_attribution *attribution);
/* Closes the task's last interval, however short. */
void hs_history_finish_task(struct hs_profile *profile, struct hs_task *task);
/* Tasks that exited earlier; the second, also spans that ended earlier. */
void hs_history_forget_tasks_before(struct hs_profile *profile, u64 time_ns);
void hs_history_forget_before(struct hs_profile *profile, u64 time_ns);
/* Frees the timelines, before the profile is freed. */
void hs_history_release(struct hs_profile *profile);

/*
 * Of struct hs_span: the timeline's, as they are shown. They leave out long sleeps, so neighbours
 * may be of one phase, and the idle task has none. The caller unrefs it.
 */
GArray *hs_history_spans(const struct hs_task *task);
