#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "regions/counted/image_names.h"
#include "regions/model/regions_directory.h"
#include "regions/programs/tracing.h"
#include "simulators/consumer.h"

#define FORMATS "simpoint, gem5, looppoint, champsim, dynamorio or jobs"
#define PROGRESS_NS (5 * HS_NS_PER_S)

struct options {
	const char *directory;
	const struct hs_consumer *consumer;
	const char *job_template;
};

static const struct argp_option option_table[] = {
	{ "format", 'f', "FORMAT", 0, FORMATS " (required)", 0 },
	{ "command", 'c', "TEMPLATE", 0, "For jobs: the shell command to run for each region", 0 },
	{},
};

static void check_options(struct argp_state *state, const struct options *options)
{
	if (!options->directory)
		hs_usage_error(state, "name the directory that 'hwsamp regions -o' wrote");
	if (!options->consumer)
		hs_usage_error(state, "give --format: " FORMATS);
	if ((options->consumer == &hs_jobs_consumer) != (options->job_template != NULL))
		hs_usage_error(state, "--format jobs and --command TEMPLATE go together");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'f':
		options->consumer = hs_consumer_find(text);
		if (!options->consumer)
			hs_usage_error(state, "--format takes " FORMATS ", not '%s'", text);
		return 0;
	case 'c':
		options->job_template = text;
		return 0;
	case ARGP_KEY_ARG:
		if (options->directory)
			hs_usage_error(state, "one DIR only");
		options->directory = text;
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "DIR --format FORMAT",
	.doc = "Write the regions in DIR for a simulator, under DIR/FORMAT/, and print the commands "
	       "to run next. An export that its consumer would misread is refused."
	       "\vFormats:\n"
	       "  simpoint   run.bb, run.simpoints and run.weights, as in SimPoint 3.2\n"
	       "  gem5       a configuration that runs programs or restores checkpoints\n"
	       "  looppoint  PinPoints CSV, and scripts for Sniper and SDE\n"
	       "  champsim   a trace of each region's program, or else scripts for Pin\n"
	       "  dynamorio  trace intervals and a script (instruction counts only)\n"
	       "  jobs       one command per region, for GNU parallel and Slurm\n"
	       "\n"
	       "Fields of a TEMPLATE, each quoted for you:\n"
	       "  always        {id} (or {region}) {dir} {weight} {multiplier} {interval}\n"
	       "                {fingerprint}, for a column that ties results to these regions\n"
	       "  instructions  {skip} {warmup} {start} {end} {length}\n"
	       "  programs      {program} {warmup_instruction} {start_instruction}\n"
	       "                {end_instruction}\n"
	       "  markers       {start_file} {start_address} {start_count}, and the same\n"
	       "                with end_ and warmup_\n"
	       "  if known      {command}, the program with its arguments; the job then gets\n"
	       "                its directory, variables and input\n"
	       "\n"
	       "Examples:\n"
	       "  hwsamp export out --format gem5\n"
	       "  hwsamp export out --format jobs \\\n"
	       "    --command 'gem5.opt -d results/{id} {dir}/gem5/simulate.py {id}'",
};

static void show_progress(u64 done, u64 all)
{
	static u64 start_ns, shown_ns;
	u64 now_ns = hs_now_ns();

	if (!start_ns) {
		hs_say("tracing %.1f million instructions", all / 1e6);
		start_ns = shown_ns = now_ns;
	}
	if (!done || now_ns - shown_ns < MAX(PROGRESS_NS, (now_ns - start_ns) / 5))
		return;
	hs_say("  %.0f%% traced, about %.0f s left", 100.0 * done / all,
	       1e-9 * (now_ns - start_ns) * (all - done) / done);
	shown_ns = now_ns;
}

static void show(const struct hs_export *export)
{
	g_autoptr(GPtrArray) caveats = hs_export_caveats(export);
	u32 count = export->regions->regions->len;

	for (size_t i = 0; i < caveats->len; i++)
		hs_say("note: %s", (const char *)caveats->pdata[i]);
	for (size_t i = 0; i < export->warnings->len; i++)
		hs_report_warning(&g_array_index(export->warnings, struct hs_err, i));
	hs_say("wrote %u region%s to %s; run next:", count, count == 1 ? "" : "s",
	       export->directory);
	for (size_t i = 0; i < export->next->len; i++)
		hs_print_line(stdout, "%s", (const char *)export->next->pdata[i]);
}

static int run(const struct hs_invocation *invocation)
{
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	hs_auto(hs_export) struct hs_export *export = NULL;
	struct options options = {};
	struct hs_err err;

	hs_parse_arguments(&parser, invocation, &options);
	if (hs_regions_load(options.directory, &regions, &err))
		return hs_report_failure(&err);
	hs_regions_name_libraries(regions);
	if (hs_export_make(options.consumer, regions, options.directory, options.job_template,
			   &export, &err))
		return hs_report_failure(&err);
	export->tracer = hs_program_trace;
	export->progress = show_progress;
	if (hs_export_write(export, &err))
		return hs_report_failure(&err);
	show(export);
	return HS_EXIT_DONE;
}

const struct hs_command hs_export_command = {
	.name = "export",
	.summary = "Write regions for a simulator, or as jobs for a cluster",
	.run = run,
};
