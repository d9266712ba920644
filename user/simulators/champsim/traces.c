#include "simulators/champsim/traces.h"

#include "base/parallel.h"
#include "simulators/champsim/trace_file.h"

/* For each instruction of the region. Even as misses they would hardly change its cycles. */
#define NEGLIGIBLE_LINES 1e-4

struct batch {
	struct hs_export *export;
	GArray *traces; /* of struct hs_champsim_trace */
	GMutex lock; /* for the rest */
	u64 written, records;
	int failure;
	struct hs_err *err;
};

static bool advance(void *context, u64 records)
{
	struct batch *batch = context;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&batch->lock);

	batch->written += records;
	batch->export->progress(batch->written, batch->records);
	return !batch->failure;
}

static void write_one(size_t index, void *context)
{
	struct batch *batch = context;
	struct hs_err err;

	if (!advance(batch, 0))
		return;
	int ret = hs_champsim_trace_write(
		&g_array_index(batch->traces, struct hs_champsim_trace, index), &err);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&batch->lock);

	if (ret && !batch->failure) {
		batch->failure = ret;
		*batch->err = err;
	}
}

static void add_trace(struct batch *batch, const struct hs_draft *draft,
		      const struct hs_region *region)
{
	struct hs_export *export = batch->export;
	const char *name = hs_export_text(export, "%s/%u" HS_CHAMPSIM_TRACE_SUFFIX,
					  export->consumer->name, region->id);
	g_autofree char *path = hs_draft_path(draft, name);
	struct hs_champsim_trace trace = {
		.span = &region->program,
		.program = hs_export_text(export, "%s/%s", export->result, region->program.path),
		.path = hs_export_text(export, "%s", path),
		.final_path = hs_export_text(export, "%s/%s", export->result, name),
		.tracer = export->tracer,
		.advance = advance,
		.context = batch,
	};

	g_array_append_val(batch->traces, trace);
	batch->records += region->program.end_instruction + HS_CHAMPSIM_MARGIN;
}

static void warn_of_unplaced(struct hs_export *export, const struct hs_champsim_trace *trace)
{
	u64 length = trace->span->end_instruction - trace->span->start_instruction;

	if (trace->unplaced_lines > NEGLIGIBLE_LINES * length)
		hs_export_warn(export, "for a program that mostly copies, use gem5",
			       "%s lacks %" PRIu64 " of the lines that its region's string "
			       "instructions and system calls copy, so its IPC may be too high",
			       trace->final_path, trace->unplaced_lines);
}

int hs_champsim_write_traces(struct hs_export *export, struct hs_draft *draft, struct hs_err *err)
{
	g_autoptr(GArray) traces = g_array_new(false, false, sizeof(struct hs_champsim_trace));
	struct batch batch = { .export = export, .traces = traces, .err = err };

	for (size_t i = 0; i < export->regions->regions->len; i++)
		if (hs_region_at(export->regions, i)->program.path)
			add_trace(&batch, draft, hs_region_at(export->regions, i));
	/* Compressing is most of the work, so it takes the cores that have no region. */
	for (size_t i = 0; i < traces->len; i++)
		g_array_index(traces, struct hs_champsim_trace, i).threads =
			(g_get_num_processors() + traces->len - 1) / traces->len;
	g_mutex_init(&batch.lock);
	hs_parallel_for(traces->len, 0, write_one, &batch);
	g_mutex_clear(&batch.lock);
	for (size_t i = 0; i < traces->len; i++)
		warn_of_unplaced(export, &g_array_index(traces, struct hs_champsim_trace, i));
	return batch.failure;
}
