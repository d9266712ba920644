/* One run on one machine. A recording holds one workload, or several once merged. */
#pragma once

#include "code/image.h"
#include "profile/portion.h"
#include "trace/event.h"

struct hs_workload {
	u32 ordinal;
	struct hs_event *session; /* NULL if none was seen */
	GPtrArray *streams; /* of struct hs_event by index, with NULL in the gaps */
	GHashTable *notes; /* topic: struct hs_event */
	struct hs_image *kernel; /* NULL until first used */
	u64 start_ns, end_ns; /* of its events so far */
	u64 samples; /* of every event */
	GArray *stream_samples; /* of u64, by index; with those that --event leaves out */

	/* See main_event.h. */
	bool streams_are_marked;
	struct hs_stream *main_event; /* its first stream; NULL if there is none */
	bool is_in_shares; /* in a mix, a workload may lack the profile's main event */
	bool timer_sees_kernel;
	u32 spare_timer; /* an auxiliary stream that tells CPU time; or HS_MAX_STREAMS */
	struct hs_portion portion; /* of its own main event */

	u32 written_epoch, due_epoch; /* by the recorder */
};

struct hs_workload *hs_workload_new(u32 ordinal);
void hs_workload_free(struct hs_workload *workload);
/* Keeps a session, stream or note event. */
void hs_workload_update(struct hs_workload *workload, const struct hs_event *event);

/* Neither is ever NULL: what was not recorded reads as unknown. */
const struct hs_session *hs_workload_session(const struct hs_workload *workload);

static inline const struct hs_stream *hs_workload_stream(const struct hs_workload *workload,
							 u32 index)
{
	static const struct hs_stream unknown = { .name = "" };
	const struct hs_event *event =
		index < workload->streams->len ? workload->streams->pdata[index] : NULL;

	return event ? &event->stream : &unknown;
}

/* The text of the last note on @topic, or NULL. */
const char *hs_workload_note(const struct hs_workload *workload, const char *topic);

/* Of two timers, only one is counted. */
static inline bool hs_sample_tells_cpu_time(const struct hs_workload *workload,
					    const struct hs_stream *stream,
					    const struct hs_sample *sample)
{
	return sample->flags & HS_SAMPLE_TIMER &&
	       (!(stream->flags & HS_STREAM_AUXILIARY) || sample->stream == workload->spare_timer);
}
