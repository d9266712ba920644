/*
 * ChampSim: one trace per region, which starts with the warm-up. hwsamp traces regions that have
 * programs. Those at instruction counts get a script for ChampSim's Pin tool.
 */
#include "simulators/champsim/traces.h"
#include "simulators/script.h"

#define TRACE "trace=$here/region-$region.champsimtrace\n"

#define SIMULATE                                                                              \
	"echo \"$label\" >\"$results/champsim.txt\"\n"                                        \
	"trap 'tail -n +2 \"$results/champsim.txt\"' EXIT\n"                                  \
	"launch --warmup-instructions \"$warmup\" --simulation-instructions \"$length\" \\\n" \
	"\t\"$@\" \"$trace\" >>\"$results/champsim.txt\"\n"

/* All that a program does before its region is ChampSim's warm-up. */
static struct hs_instruction_span span_of(const struct hs_regions *regions,
					  const struct hs_region *region)
{
	u64 start = region->program.start_instruction;

	if (!hs_has_programs(regions))
		return hs_region_span(regions, region);
	return (struct hs_instruction_span){ start, region->program.end_instruction - start,
					     start };
}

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
		span_of(export->regions, hs_region_at(export->regions, index));

	if (hs_has_programs(export->regions) && !hs_region_at(export->regions, index)->program.path)
		return "stop 1 \"region $region has no program, and so no trace\"";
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
	"fi\n" SIMULATE,
};

static const struct hs_script program_script = {
	.name = "simulate.sh",
	.purpose = "# Simulates one region's trace, into results/REGION. CHAMPSIM names the "
		   "simulator.",
	.tool = "${CHAMPSIM:-champsim}",
	.settings = simulation_settings,
	.has_results = true,
	.body = "trace=$here/$region" HS_CHAMPSIM_TRACE_SUFFIX "\n" SIMULATE,
};

static void export_table(struct hs_export *export)
{
	const struct hs_regions *regions = export->regions;
	GString *csv = hs_export_file(export, "weights.csv");

	g_string_append(csv, "region,skip,warmup,length,weight,multiplier\n");
	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		struct hs_instruction_span span = span_of(regions, region);

		g_string_append_printf(csv, "%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.10g,%.10g\n",
				       region->id, span.start - span.warmup, span.warmup,
				       span.length, region->weight, region->multiplier);
	}
}

static void export_for_pin(struct hs_export *export)
{
	u32 count = export->regions->regions->len;

	hs_export_script(export, &trace_script);
	hs_export_script(export, &simulation_script);
	hs_export_next(export,
		       "# Pin counts each turn of a REP instruction, so regions start early in "
		       "a program that uses many.");
	hs_export_next(export, "seq %u | parallel -q %s {}%s", count,
		       hs_export_path(export, "trace.sh"), hs_export_missing_command(export));
	hs_export_next(export, "seq %u | parallel -q %s {}", count,
		       hs_export_path(export, "simulate.sh"));
}

static void export_command(struct hs_export *export, const struct hs_region *region)
{
	struct hs_instruction_span span = span_of(export->regions, region);
	const char *results =
		hs_export_path(export, hs_export_text(export, "results/%u", region->id));

	hs_export_next(export,
		       "mkdir -p %s && champsim --warmup-instructions %" PRIu64
		       " --simulation-instructions %" PRIu64 " %s >%s/champsim.txt",
		       results, span.warmup, span.length,
		       hs_export_path(export, hs_export_text(export, "%u" HS_CHAMPSIM_TRACE_SUFFIX,
							     region->id)),
		       results);
}

static void export_for_programs(struct hs_export *export)
{
	const struct hs_regions *regions = export->regions;

	hs_export_script(export, &program_script);
	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);

		if (region->program.path)
			export_command(export, region);
		else
			hs_export_warn(export, NULL, "region %u has no program, and so no trace",
				       region->id);
	}
	hs_export_next(export, "# Or all at once: seq %u | CHAMPSIM=champsim parallel -q %s {}",
		       regions->regions->len, hs_export_path(export, "simulate.sh"));
}

static int check_regions(const struct hs_regions *regions, struct hs_err *err)
{
	if (regions->provenance.threads > 1)
		return hs_fail(
			err, EINVAL,
			"run the program with one thread, or use gem5, looppoint or dynamorio",
			"the program ran %u threads, and " HS_WHY_CHAMPSIM_HAS_NO_THREADS,
			regions->provenance.threads);
	if (hs_has_programs(regions))
		return 0;
	if (hs_regions_use(regions, HS_AT_MARKER))
		return hs_fail(
			err, EINVAL,
			"'hwsamp regions -o DIR --for champsim -- COMMAND' makes programs",
			"ChampSim needs a trace, but these regions begin at markers, and have "
			"no programs to trace");
	return hs_require_instructions(regions, "ChampSim", err);
}

static int make(struct hs_export *export, struct hs_err *err)
{
	int ret = check_regions(export->regions, err);

	if (ret)
		return ret;
	export->runs_programs = hs_has_programs(export->regions);
	if (export->runs_programs)
		export_for_programs(export);
	else
		export_for_pin(export);
	export_table(export);
	hs_export_next_estimate(export, hs_export_path(export, "results"));
	return 0;
}

const struct hs_consumer hs_champsim_consumer = {
	.name = "champsim",
	.make = make,
	.write = hs_champsim_write_traces,
	.outdated = (const char *const[]){ "trace.sh", "*" HS_CHAMPSIM_TRACE_SUFFIX, NULL },
};
