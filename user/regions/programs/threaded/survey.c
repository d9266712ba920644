#include "regions/programs/threaded/survey.h"

#include "regions/programs/engine.h"

#define BLOCK_SIZE_BITS 16

struct reader {
	struct hs_survey *survey;
	struct hs_memory_image *image;
	const GArray *native; /* the snapshot's registers */
	struct hs_u64map blocks; /* indices from 1, by address and size */
	GArray *zeroed; /* of struct engine_record, until the next opening */
	u32 stage, stages_seen;
};

static void init_window(struct hs_window *window)
{
	*window = (struct hs_window){
		.blocks = g_array_new(false, true, sizeof(struct hs_window_block)),
		.lines = g_array_new(false, false, sizeof(struct hs_window_line)),
		.loose_lines = g_array_new(false, false, sizeof(struct hs_loose_line)),
	};
}

void hs_survey_release(struct hs_survey *survey)
{
	g_clear_pointer(&survey->registers, g_array_unref);
	g_clear_pointer(&survey->used_pages, g_array_unref);
	g_clear_pointer(&survey->window.blocks, g_array_unref);
	g_clear_pointer(&survey->window.lines, g_array_unref);
	g_clear_pointer(&survey->window.loose_lines, g_array_unref);
}

/* It holds just the code, and the pages that differ from the copy. */
static int write_scout(const struct hs_survey_request *request,
		       const struct hs_threads_snapshot *snapshot, struct hs_memory_image *image,
		       struct hs_window *empty, struct hs_err *err)
{
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(u64));
	g_autoptr(GArray) none = g_array_new(false, false, sizeof(u64));
	GHashTableIter iterator;
	void *address;
	u64 unused;

	g_hash_table_iter_init(&iterator, image->changed);
	while (g_hash_table_iter_next(&iterator, &address, NULL))
		g_array_append_vals(held, &(u64){ GPOINTER_TO_SIZE(address) }, 1);
	hs_for_each(const struct hs_remote_mapping, mapping, image->mappings)
		for (u64 at = mapping->start; mapping->is_executable && at < mapping->end;
		     at += HS_PAGE)
			g_array_append_val(held, at);
	return hs_restart_write(&(struct hs_restart){ .image = image,
						      .registers = snapshot->copy.registers,
						      .held = held,
						      .missing = none,
						      .patience_s = request->patience_s,
						      .window = empty,
						      .contents.symbols = none },
				request->path, &unused, err);
}

static void add_stops(struct hs_engine_job *run, const struct hs_threads_snapshot *snapshot)
{
	u32 release = hs_engine_site(run, &(u64){ THREADS_RELEASE }, 1);

	g_array_append_vals(run->stops, &(struct engine_stop){ release, ENGINE_OPEN, 1, -1, 0 }, 1);
	for (u32 role = 0; role <= ENGINE_END; role++) {
		struct engine_stop stop = { .site = release, .role = role, .count = 1 };

		if (snapshot->counts[role] > 0) {
			stop.site = hs_engine_site(run, &snapshot->job->addresses[role], 1);
			stop.count = snapshot->counts[role];
		}
		if (role != ENGINE_END || snapshot->counts[role] > 0)
			g_array_append_val(run->stops, stop);
	}
}

static void add_thread(const struct reader *reader, const u8 *payload)
{
	const struct engine_registers *native = (const void *)reader->native->data;
	struct engine_registers registers;
	u32 same = reader->native->len - 1;

	memcpy(&registers, payload, sizeof(registers));
	while (same && native[same].thread_pointer != registers.thread_pointer)
		same--;
	registers.unused = 0; /* the probe counts there */
	hs_arch_keep_float_modes(&registers, &native[same]);
	g_array_append_val(reader->survey->registers, registers);
}

static void add_block(struct reader *reader, const struct engine_record *record)
{
	GArray *blocks = reader->survey->window.blocks;
	u64 *index = hs_u64map_at(&reader->blocks, record->a << BLOCK_SIZE_BITS | (u32)record->b);

	if (!*index)
		*index = g_array_set_size(blocks, blocks->len + 1)->len;
	struct hs_window_block *block = &g_array_index(blocks, struct hs_window_block, *index - 1);

	block->address = record->a;
	block->size = (u32)record->b;
	block->ran_before |= !!(record->b & ENGINE_RAN_BEFORE);
	block->executions[reader->stage] += record->c;
}

static void use_page(const struct reader *reader, u64 address)
{
	if (hs_memory_image_holds(reader->image, address))
		g_array_append_vals(reader->survey->used_pages, &(u64){ address & -HS_PAGE }, 1);
}

/* Inputs come warm, as they would from the kernel. */
static void use_line(const struct reader *reader, const struct engine_record *record)
{
	struct hs_window_line line = { record->a, record->b, record->c };

	if (line.address - THREADS_LOG < THREADS_LOG_ROOM)
		line.depth = 0;
	if (hs_memory_image_holds(reader->image, line.address))
		g_array_append_val(reader->survey->window.lines, line);
}

/* Only the last opening counts. */
static void open_window(const struct reader *reader, const struct engine_record *record,
			const u8 *payload)
{
	struct hs_survey *survey = reader->survey;

	hs_for_each(const struct engine_record, zeroed, reader->zeroed)
		hs_memory_image_map_zeros(reader->image, zeroed->a, zeroed->b);
	g_array_set_size(reader->zeroed, 0);
	g_array_set_size(survey->registers, 0);
	g_array_set_size(survey->window.lines, 0);
	survey->window.lines_seen = record->a;
	survey->window.dirty_lines_seen = record->b;
	memcpy(survey->counts, payload, sizeof(survey->counts));
}

static void take(struct reader *reader, const struct engine_record *record, const u8 *payload)
{
	struct hs_survey *survey = reader->survey;

	switch (record->kind) {
	case ENGINE_ZEROED:
		g_array_append_vals(reader->zeroed, record, 1);
		return;
	case ENGINE_OPENED:
		return open_window(reader, record, payload);
	case ENGINE_THREAD:
		return add_thread(reader, payload);
	case ENGINE_PAGE_CONTENTS:
		if (hs_memory_image_holds(reader->image, record->a))
			hs_memory_image_write(reader->image, record->a, payload, HS_PAGE);
		return;
	case ENGINE_LINE_USE:
		return use_line(reader, record);
	case ENGINE_STAGE:
		reader->stage = record->a;
		reader->stages_seen |= 1 << record->a;
		survey->instructions[record->a] = record->b;
		return;
	case ENGINE_BLOCK:
		use_page(reader, record->a);
		use_page(reader, record->a + (u32)record->b - 1);
		return add_block(reader, record);
	case ENGINE_PAGE_USE:
		return use_page(reader, record->a);
	default:
		return;
	}
}

HS_DEFINE_ORDER(by_address, struct hs_window_block, HS_COMPARE(a->address, b->address))

/* A stage that the process did not live to see is the same as the last. */
static void fill_stages(struct hs_survey *survey, u32 seen)
{
	for (u32 stage = 0; stage < ENGINE_SURVEY_STAGES; stage++) {
		if (seen >> stage & 1)
			continue;
		survey->instructions[stage] = survey->instructions[ENGINE_AT_TAIL];
		hs_for_each(struct hs_window_block, block, survey->window.blocks)
			block->executions[stage] = block->executions[ENGINE_AT_TAIL];
	}
}

/* Returns a bit for each stage that it reports. */
static u32 read_report(struct reader *reader, GBytes *report)
{
	struct hs_cursor records =
		hs_cursor_over(g_bytes_get_data(report, NULL), g_bytes_get_size(report));
	g_autoptr(GArray) zeroed = g_array_new(false, false, sizeof(struct engine_record));
	struct engine_record record = {};
	const u8 *payload;

	reader->zeroed = zeroed;
	while (record.kind != ENGINE_FINISHED && hs_engine_next_record(&records, &record, &payload))
		take(reader, &record, payload);
	hs_u64map_release(&reader->blocks);
	hs_addresses_settle(reader->survey->used_pages);
	g_array_sort(reader->survey->window.blocks, by_address);
	fill_stages(reader->survey, reader->stages_seen);
	return record.kind == ENGINE_FINISHED ? reader->stages_seen : 0;
}

int hs_survey_run(const struct hs_survey_request *request, struct hs_threads_snapshot *snapshot,
		  struct hs_memory_image *image, struct hs_survey *survey, bool *is_whole,
		  struct hs_err *err)
{
	hs_auto_engine_job struct hs_engine_job run;
	g_autoptr(GBytes) report = NULL;
	int status;

	survey->registers = g_array_new(false, false, sizeof(struct engine_registers));
	survey->used_pages = g_array_new(false, false, sizeof(u64));
	init_window(&survey->window);
	hs_engine_job_init(&run);
	run.header.memory_fd = image->copy->memory;
	run.header.runs_to_exit = true;
	run.header.reach_lines = request->reach_bytes / ENGINE_LINE;
	run.header.longest_warmup = request->longest_warmup;
	run.header.survey_step = request->step;
	run.header.has_long_tail = request->has_long_tail;
	run.more_threads = request->most_threads;
	run.cpu_seconds = request->cpu_seconds;
	g_array_append_val(run.files, run.header.memory_fd);
	add_stops(&run, snapshot);
	int ret = write_scout(request, snapshot, image, &survey->window, err)
			  ?: hs_engine_run(&run, request->path, &report, &status, err);

	if (ret)
		return ret;
	u32 seen = read_report(&(struct reader){ .survey = survey,
						 .image = image,
						 .native = snapshot->copy.registers },
			       report);

	*is_whole = seen >> ENGINE_AT_START & 1 &&
		    (snapshot->job->addresses[ENGINE_END] ? seen >> ENGINE_AT_END & 1 : !status);
	if (!*is_whole)
		hs_job_fail(
			snapshot->job,
			status ? "its threads could not go on to its end in the engine (status %d)"
			       : "its markers came in another order, or not at all",
			status);
	return 0;
}
