#pragma once

#include "profile/profile.h"

/* One line: time, CPU, task, kind, and the event's own fields as name=value. */
void hs_event_print(FILE *out, const struct hs_profile *profile, const struct hs_event *event,
		    const struct hs_attribution *attribution);
