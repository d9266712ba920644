#include "record/chunk_needs.h"

#include "record/synthesize.h"

/* A session is in the first two chunks that need it, and then in one of so many. */
#define CHUNKS_PER_SESSION 64

static void write_event(void *writer, const struct hs_event *event)
{
	hs_writer_add(writer, event);
}

static void write_workload(struct hs_chunk_needs *needs, const struct hs_event *cause,
			   struct hs_workload *workload)
{
	u32 epoch = needs->profile->epoch;
	bool is_new_to_file = workload->written_epoch < needs->first_epoch;

	if (!is_new_to_file && epoch < workload->due_epoch)
		return;
	workload->written_epoch = epoch;
	workload->due_epoch = epoch + (is_new_to_file ? 1 : CHUNKS_PER_SESSION);
	if (cause->type != HS_EVENT_SESSION || workload->streams->len)
		hs_synthesize_workload(workload, cause->time_ns,
				       &(struct hs_event_sink){ write_event, needs->writer });
}

/* Whole at its first use in a file; then once more by name, in case that chunk is damaged. */
static void write_function(struct hs_chunk_needs *needs, const struct hs_event *cause,
			   const struct hs_site *site)
{
	struct hs_function *function = hs_site_function(site);

	if (!function || function->written_epoch == needs->profile->epoch)
		return;
	if (function->written_epoch < needs->first_epoch)
		function->times_written = function->lines_are_written = 0;
	if (function->times_written > !!function->name)
		return;
	struct hs_event event = hs_synthesize_function(cause, site);
	u64 size = function->size + function->lines.size;

	if (!function->times_written++ && size <= needs->room)
		needs->room -= size;
	else if (event.type == HS_EVENT_JIT)
		event.jit.bytes = (struct hs_bytes){};
	else
		event.code.bytes = event.code.lines = (struct hs_bytes){};
	function->lines_are_written |= event.type == HS_EVENT_CODE && event.code.lines.size;
	needs->wrote_code = true;
	function->written_epoch = needs->profile->epoch;
	hs_writer_add(needs->writer, &event);
}

bool hs_write_with_needs(struct hs_chunk_needs *needs, const struct hs_event *event,
			 const struct hs_attribution *attribution)
{
	const struct hs_profile *profile = needs->profile;

	if (hs_is_synthesized_on_demand(event) ||
	    (event->type == HS_EVENT_JIT && !attribution->comes_late))
		return false;
	needs->wrote_code = event->type == HS_EVENT_JIT;
	write_workload(needs, event, attribution->workload);
	if (attribution->task && hs_is_measurement(event)) {
		hs_synthesize_task_and_mappings(
			profile, event, attribution->task,
			&(struct hs_event_sink){ write_event, needs->writer });
		for (u32 i = 0; i < profile->first_used_sites->len; i++)
			write_function(needs, event, profile->first_used_sites->pdata[i]);
	}
	hs_writer_add(needs->writer, event);
	return true;
}
