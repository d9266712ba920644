/* ChampSim: one Pin trace per region, which starts with the warm-up. */
#include "simulators/script.h"

#define TRACE "trace=$here/region-$region.champsimtrace\n"

static const char *trace_settings(struct hs_export *export, size_t index,
				  G_GNUC_UNUSED const void *context)
{
	struct hs_instruction_span span =
		hs_region_span(export->regions, hs_region_at(export->regions, index));

	return hs_export_text(export, "skip=%" PRIu64 " count=%" PRIu64, span.start - span.warmup,
			      span.warmup + span.length);
}

static const char *simulation_settings(struct hs_export *export, size_t index,
				       G_GNUC_UNUSED const void *context)
{
	struct hs_instruction_span span =
		hs_region_span(export->regions, hs_region_at(export->regions, index));

	return hs_export_text(export, "warmup=%" PRIu64 " length=%" PRIu64, span.warmup,
			      span.length);
}

static const struct hs_script trace_script = {
	.name = "trace.sh",
	.purpose =
		"# Traces one region and its warm-up. PIN names pin, and TRACER ChampSim's tool.",
	.tool = "${PIN:-pin}",
	.settings = trace_settings,
	.runs_program = true,
	.body = TRACE
	"tracer=${TRACER:-champsim_tracer.so}\n"
	"[ ! -f \"$from/$tracer\" ] || tracer=$from/$tracer\n"
	"status=0\n"
	"launch -t \"$tracer\" -o \"$trace.new\" -s \"$skip\" -t \"$count\" -- \"$@\" || status=$?\n"
	"if [ -e \"$trace.new\" ]; then\n"
	"\tmv \"$trace.new\" \"$trace\"\n"
	"\techo \"$fingerprint\" >\"$trace.regions\"\n"
	"fi\n"
	"exit $status\n",
};

/* ChampSim repeats a trace that is too short (src/main.cc). An instruction takes 64 bytes. */
static const struct hs_script simulation_script = {
	.name = "simulate.sh",
	.purpose = "# Simulates the trace that trace.sh made, into results/REGION. CHAMPSIM names "
		   "the simulator.",
	.tool = "${CHAMPSIM:-champsim}",
	.settings = simulation_settings,
	.has_results = true,
	.body = TRACE
	"if [ -e \"$trace\" ]; then\n"
	"\t[ \"$(cat \"$trace.regions\" 2>/dev/null)\" = \"$fingerprint\" ] ||\n"
	"\t\tstop 1 \"$trace was not traced for these regions: run trace.sh $region\"\n"
	"\ttraced=$(($(wc -c <\"$trace\") / 64))\n"
	"\t[ $traced -ge $((warmup + length - length / 100)) ] ||\n"
	"\t\tstop 1 \"$trace has $traced of $((warmup + length)) instructions: the program "
	"ended early, or the disk is full\"\n"
	"fi\n"
	"echo \"$label\" >\"$results/champsim.txt\"\n"
	"trap 'tail -n +2 \"$results/champsim.txt\"' EXIT\n"
	"launch --warmup-instructions \"$warmup\" --simulation-instructions \"$length\" \\\n"
	"\t\"$@\" \"$trace\" >>\"$results/champsim.txt\"\n",
};

static void export_table(struct hs_export *export)
{
	const struct hs_regions *regions = export->regions;
	GString *csv = hs_export_file(export, "weights.csv");

	g_string_append(csv, "region,skip,warmup,length,weight,multiplier\n");
	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		struct hs_instruction_span span = hs_region_span(regions, region);

		g_string_append_printf(csv, "%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.10g,%.10g\n",
				       region->id, span.start - span.warmup, span.warmup,
				       span.length, region->weight, region->multiplier);
	}
}

static int make(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	int ret = hs_require_instructions(regions, "ChampSim", err);

	if (ret)
		return ret;
	if (regions->provenance.threads > 1)
		return hs_fail(
			err, EINVAL,
			"run the program with one thread, or use gem5, looppoint or dynamorio",
			"the program ran %u threads, and ChampSim's tracer counts only one "
			"correctly",
			regions->provenance.threads);
	hs_export_script(export, &trace_script);
	hs_export_script(export, &simulation_script);
	export_table(export);
	hs_export_next(export,
		       "# Pin counts each turn of a REP instruction, so regions start early in "
		       "a program that uses many.");
	hs_export_next(export, "seq %u | parallel -q %s {}%s", regions->regions->len,
		       hs_export_path(export, "trace.sh"), hs_export_missing_command(export));
	hs_export_next(export, "seq %u | parallel -q %s {}", regions->regions->len,
		       hs_export_path(export, "simulate.sh"));
	hs_export_next_estimate(export, hs_export_path(export, "results"));
	return 0;
}

const struct hs_consumer hs_champsim_consumer = { .name = "champsim", .make = make };
