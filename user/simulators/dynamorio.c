/*
 * DynamoRIO's -trace_instr_intervals_file. Rows are merged into windows that it can time, and a
 * table says where in which window each region lies.
 */
#include "simulators/script.h"

/*
 * DELAY_EXACT_THRESHOLD in instr_counter.cpp. Gaps up to this and longer ones are counted in two
 * ways, but code keeps the way of its first instrumentation. So only long gaps are left.
 */
#define LONGEST_UNTIMED_GAP (10 << 20)

struct placed_region {
	const struct hs_region *region;
	struct hs_instruction_span span;
};

HS_DEFINE_ORDER(by_first_instruction, struct placed_region,
		HS_COMPARE(a->span.start - a->span.warmup, b->span.start - b->span.warmup)
			?: HS_COMPARE(a->region->id, b->region->id))

static void export_windows(struct hs_export *export, const struct placed_region *placed,
			   size_t count)
{
	GString *intervals = hs_export_file(export, "intervals.csv");
	GString *table = hs_export_file(export, "windows.csv");

	g_string_append(table, "region,window,offset,warmup,length,weight,multiplier\n");
	for (size_t i = 0, window = 0; i < count; window++) {
		u64 first = placed[i].span.start - placed[i].span.warmup;
		u64 start = first > LONGEST_UNTIMED_GAP ? first : 0, end = start;

		for (; i < count &&
		       placed[i].span.start - placed[i].span.warmup <= end + LONGEST_UNTIMED_GAP;
		     i++) {
			const struct hs_region *region = placed[i].region;
			struct hs_instruction_span span = placed[i].span;

			end = MAX(end, span.start + span.length);
			g_string_append_printf(
				table, "%u,%zu,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.10g,%.10g\n",
				region->id, window, span.start - span.warmup - start, span.warmup,
				span.length, region->weight, region->multiplier);
		}
		g_string_append_printf(intervals, "%" PRIu64 ",%" PRIu64 "\n", start, end - start);
	}
}

static const struct hs_script trace_script = {
	.name = "trace.sh",
	.purpose = "# Traces all the windows in one run, into traces/. DRRUN names drrun, and\n"
		   "# DRRUN_OPTIONS adds options of drmemtrace.",
	.tool = "${DRRUN:-drrun}",
	.runs_program = true,
	.body = "mkdir -p -m 700 \"$here/traces\"\n"
		"launch -t drmemtrace -offline -outdir \"$here/traces\" ${DRRUN_OPTIONS-} \\\n"
		"\t-trace_instr_intervals_file \"$here/intervals.csv\" -- \"$@\"\n",
};

static int make(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	size_t count = regions->regions->len;
	g_autofree struct placed_region *placed = g_new(struct placed_region, count);
	int ret = hs_require_instructions(regions, "DynamoRIO", err);

	if (ret)
		return ret;
	for (size_t i = 0; i < count; i++) {
		placed[i].region = hs_region_at(regions, i);
		placed[i].span = hs_region_span(regions, placed[i].region);
	}
	qsort(placed, count, sizeof(*placed), by_first_instruction);
	export_windows(export, placed, count);
	hs_export_script(export, &trace_script);
	hs_export_next(export,
		       "# DynamoRIO counts each turn of a REP instruction, so regions start "
		       "early in a program that uses many.");
	hs_export_next(export, "%s%s", hs_export_path(export, "trace.sh"),
		       hs_export_missing_command(export));
	hs_export_next(export, "# windows.csv says where each region lies in the traced windows.");
	hs_export_next_estimate(export, "RESULTS.csv");
	return 0;
}

const struct hs_consumer hs_dynamorio_consumer = { .name = "dynamorio", .make = make };
