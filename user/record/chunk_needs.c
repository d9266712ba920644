#include "record/chunk_needs.h"

#include "record/late_lines.h"
#include "record/synthesize.h"

/* A session is in the first two chunks that need it, and then in one of so many. */
#define CHUNKS_PER_SESSION 64
/*
 * A compiler's samples fall once or twice in each of thousands of functions, whose code would be
 * nearly all of the file. So code is stored once it is dense in samples, or has a notable share.
 */
#define CODE_BYTES_PER_SAMPLE 64
#define LEAST_NOTABLE_SAMPLES 8
#define NOTABLE_PERCENT 1
#define RECORD_BYTES 128 /* about so many, for a function's file and place */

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

static struct hs_bytes if_it_fits(struct hs_chunk_needs *needs, struct hs_bytes bytes)
{
	if (bytes.size > needs->room)
		return (struct hs_bytes){};
	needs->room -= bytes.size;
	return bytes;
}

/* With its name, its lines unless the file has them, and the inlined calls in needs->inlines. */
static void write_function(struct hs_chunk_needs *needs, const struct hs_event *cause,
			   const struct hs_site *site, bool with_bytes)
{
	struct hs_function *function = hs_site_function(site);
	struct hs_event event = hs_synthesize_function(cause, site);
	struct hs_bytes *bytes = event.type == HS_EVENT_JIT ? &event.jit.bytes : &event.code.bytes;
	const struct hs_bytes none = {};

	*bytes = with_bytes ? if_it_fits(needs, *bytes) : none;
	if (event.type == HS_EVENT_CODE) {
		event.code.lines =
			function->lines_are_written ? none : if_it_fits(needs, event.code.lines);
		event.code.inlines = if_it_fits(
			needs, (struct hs_bytes){ needs->inlines.data, needs->inlines.size });
		function->lines_are_written |= event.code.lines.size;
		if (function->times_written && bytes->size)
			hs_writer_note_late_bytes(needs->writer);
	}
	function->bytes_are_written |= with_bytes;
	function->times_written += function->written_epoch != needs->profile->epoch;
	function->written_epoch = needs->profile->epoch;
	needs->wrote_code = true;
	needs->room -= MIN(needs->room, RECORD_BYTES + strlen(function->name ?: ""));
	hs_writer_add(needs->writer, &event);
	needs->inlines.size = 0;
}

static struct hs_function *function_of(const struct hs_chunk_needs *needs,
				       const struct hs_site *site)
{
	struct hs_function *function = hs_site_function(site);

	if (function && function->written_epoch < needs->first_epoch) {
		function->times_written = function->samples = 0;
		function->bytes_are_written = function->lines_are_written = false;
		hs_u64map_clear(&function->written_inlines);
	}
	return function;
}

static bool is_notable(const struct hs_chunk_needs *needs, const struct hs_function *function)
{
	return function->samples &&
	       function->samples * UINT64_C(100) >= needs->samples * NOTABLE_PERCENT;
}

/* Branch stacks are read by the code between their entries, and reuses by their instruction. */
static bool needs_bytes(const struct hs_event *cause, const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	/* What a recording holds has been chosen once, and a merge is to lose none of it. */
	if (site->image->origin == HS_CODE_RECORDED && function->bytes)
		return true;
	/* Nothing else could tell whether a file that is to name it later is the one that ran. */
	if (!function->name && !site->image->key.build_id.size)
		return true;
	return function->since_ns ||
	       (cause->type == HS_EVENT_SAMPLE ? cause->sample.branch_count > 0
					       : cause->type != HS_EVENT_WALL_TIME);
}

static void write_sampled_function(struct hs_chunk_needs *needs, const struct hs_event *cause,
				   const struct hs_site *site)
{
	struct hs_function *function = function_of(needs, site);

	needs->samples++;
	if (!function || function->bytes_are_written)
		return;
	if ((u64)++function->samples * CODE_BYTES_PER_SAMPLE >= function->size ||
	    (function->samples >= LEAST_NOTABLE_SAMPLES && is_notable(needs, function)))
		write_function(needs, cause, site, true);
	else if (!function->times_written && !needs_bytes(cause, site))
		write_function(needs, cause, site, false);
}

/* Only if they can be read at once; see late_lines.h. */
static void gather_inlines(struct hs_chunk_needs *needs, struct hs_site *site,
			   struct hs_function *function)
{
	if (!hs_wants_inlines(needs->profile) || function->lines_provider)
		return;
	site->described_epoch = needs->profile->epoch;
	hs_function_fetch_inlines(function);
	hs_function_copy_unwritten_inlines(function, site->offset, &needs->inlines);
}

/* At its first use in a file; then once more by name, in case that chunk is damaged. */
static void write_used_function(struct hs_chunk_needs *needs, const struct hs_event *cause,
				struct hs_site *site)
{
	struct hs_function *function = function_of(needs, site);

	if (!function)
		return;
	if (site->described_epoch < needs->first_epoch)
		gather_inlines(needs, site, function);
	bool lacks_bytes = !function->bytes_are_written && needs_bytes(cause, site);
	bool is_due = function->times_written <= !!function->name &&
		      function->written_epoch != needs->profile->epoch;

	if (lacks_bytes || is_due || needs->inlines.size)
		write_function(needs, cause, site, lacks_bytes);
}

void hs_write_last_needs(struct hs_chunk_needs *needs)
{
	const struct hs_profile *profile = needs->profile;

	for (u32 id = 0; id < profile->sites.by_id->len; id++) {
		struct hs_site *site = hs_site_by_id(&profile->sites, id);
		struct hs_function *function =
			site->epoch >= needs->first_epoch ? function_of(needs, site) : NULL;

		if (!function || !function->times_written || function->since_ns || !needs->room)
			continue;
		/* A file without a build id belongs to one workload, and that is its scope. */
		struct hs_event cause = { .workload = site->image->key.scope - site->is_kernel,
					  .time_ns = profile->end_ns };
		bool lacks_bytes = !function->bytes_are_written && function->bytes &&
				   is_notable(needs, function);

		hs_fetch_late_lines(profile, site->image, function);
		gather_inlines(needs, site, function);
		if (lacks_bytes || needs->inlines.size ||
		    (!function->lines_are_written && function->lines.size &&
		     function->lines.size <= needs->room))
			write_function(needs, &cause, site, lacks_bytes);
	}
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
		if (event->type == HS_EVENT_SAMPLE)
			write_sampled_function(needs, event, attribution->site);
		for (u32 i = 0; i < profile->first_used_sites->len; i++)
			write_used_function(needs, event, profile->first_used_sites->pdata[i]);
	}
	hs_writer_add(needs->writer, event);
	return true;
}
