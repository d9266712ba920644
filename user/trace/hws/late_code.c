#include "trace/hws/late_code.h"

#define MAX_BYTES (1 << 30)

void hs_late_code_release(struct hs_late_code *late)
{
	hs_merger_free(late->names);
	*late = (struct hs_late_code){};
}

bool hs_late_code_gather(struct hs_late_code *late, const struct hs_event *event)
{
	if (late->size < MAX_BYTES && event->type == HS_EVENT_JIT && !event->restated) {
		struct hs_event name = *event;

		name.restated = true;
		name.time_ns = name.jit.since_ns;
		late->names = late->names ?: hs_merger_new();
		late->size += hs_event_copy_size(&name);
		hs_merger_add(late->names, &name);
	}
	return late->size < MAX_BYTES;
}
