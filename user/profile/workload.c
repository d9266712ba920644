#include "profile/workload.h"

struct hs_workload *hs_workload_new(u32 ordinal)
{
	struct hs_workload *workload = g_new0(struct hs_workload, 1);

	workload->ordinal = ordinal;
	workload->streams = g_ptr_array_new_with_free_func(g_free);
	workload->stream_samples = g_array_new(FALSE, TRUE, sizeof(u64));
	workload->notes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	return workload;
}

void hs_workload_free(struct hs_workload *workload)
{
	if (!workload)
		return;
	g_free(workload->session);
	g_ptr_array_unref(workload->streams);
	g_array_unref(workload->stream_samples);
	g_hash_table_unref(workload->notes);
	g_free(workload);
}

/* Sessions and streams never change, so the first stays, and pointers to it stay valid. */
void hs_workload_update(struct hs_workload *workload, const struct hs_event *event)
{
	GPtrArray *streams = workload->streams;

	if (event->type == HS_EVENT_SESSION && !workload->session) {
		workload->session = hs_event_dup(event);
	} else if (event->type == HS_EVENT_STREAM && event->stream.index < HS_MAX_STREAMS) {
		g_ptr_array_set_size(streams, MAX(streams->len, event->stream.index + 1));
		g_array_set_size(workload->stream_samples, streams->len);
		if (!streams->pdata[event->stream.index]) {
			streams->pdata[event->stream.index] = hs_event_dup(event);
			workload->streams_are_marked = false;
		}
	} else if (event->type == HS_EVENT_NOTE) {
		struct hs_event *note = hs_event_dup(event);

		g_hash_table_replace(workload->notes, (char *)note->note.topic, note);
	}
}

const struct hs_session *hs_workload_session(const struct hs_workload *workload)
{
	static const struct hs_session unknown = { .source = "",
						   .evidence = UINT64_MAX,
						   .target = "",
						   .host = "",
						   .kernel = "",
						   .arch = "",
						   .cpu_name = "",
						   .cpuid = "" };

	return workload->session ? &workload->session->session : &unknown;
}

const char *hs_workload_note(const struct hs_workload *workload, const char *topic)
{
	const struct hs_event *event = g_hash_table_lookup(workload->notes, topic);

	return event ? event->note.text : NULL;
}
