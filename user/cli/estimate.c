#include <math.h>

#include "cli/command.h"
#include "regions/model/regions_directory.h"
#include "simulators/estimate/estimate_output.h"
#include "simulators/estimate/result_files.h"

enum {
	OPTION_JSON = 256,
	OPTION_STAT,
	OPTION_NO_PROGRAMS
};

struct options {
	const char *directory;
	char **inputs;
	int input_count;
	GPtrArray *patterns;
	bool json, began_cold;
};

static const struct argp_option option_table[] = {
	{ "stat", OPTION_STAT, "PATTERN", 0,
	  "Also estimate the sum of the simulator's statistics that match, with * and ? (repeatable)",
	  0 },
	{ "no-programs", OPTION_NO_PROGRAMS, NULL, 0,
	  "The simulator did not run the region programs, so the error bound includes its cold start",
	  0 },
	{ "json", OPTION_JSON, NULL, 0, "Print JSON", 0 },
	{},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case OPTION_STAT:
		g_ptr_array_add(options->patterns, text);
		return 0;
	case OPTION_NO_PROGRAMS:
		options->began_cold = true;
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case ARGP_KEY_ARGS:
		options->directory = state->argv[state->next];
		options->inputs = state->argv + state->next + 1;
		options->input_count = state->argc - state->next - 1;
		return 0;
	case ARGP_KEY_END:
		if (!options->input_count)
			hs_usage_error(state,
				       "name the directory of the regions, then their results");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "DIR RESULTS...",
	.doc = "Combine what a simulator measured in each region of DIR into figures for the whole "
	       "program, with a bound on the error of its CPI, and say how much weight is missing."
	       "\vRESULTS are any of:\n"
	       "  a table      with the header region,instructions,cycles,... and a row for\n"
	       "               each region, as a script or a spreadsheet saves it; - is stdin\n"
	       "  an output    gem5's stats.txt, Sniper's sim.out, or ChampSim's text or JSON.\n"
	       "               Its region is the last number in its name or its directory's;\n"
	       "               or say ID=PATH\n"
	       "  a directory  that holds such a file for each region, as the exports arrange\n"
	       "Results of other regions, or over 5% from a region's length, are refused. "
	       "Counts are scaled up to the run. Columns named as ratios (ipc, mpki, rate, %) are "
	       "averaged.\n\n"
	       "Examples:\n"
	       "  hwsamp estimate out results.csv\n"
	       "  hwsamp estimate out out/gem5/results --stat '*l2*.overallMisses::total'",
};

static int gather(struct hs_results *results, const struct options *options, struct hs_err *err)
{
	struct hs_result_search search = { results, options->directory,
					   (char **)options->patterns->pdata };
	int ret = 0;

	for (size_t i = 0; i < results->regions->regions->len; i++)
		results->began_cold[i] = options->began_cold;
	for (int i = 0; !ret && i < options->input_count; i++)
		ret = hs_results_gather(&search, options->inputs[i], err);
	for (char *const *pattern = search.patterns; !ret && *pattern; pattern++)
		if (!g_hash_table_contains(results->matched, *pattern))
			hs_results_warn(results,
					"no result has a statistic '%s': it is always zero, or "
					"has another name",
					*pattern);
	return ret;
}

static int estimate_and_show(const struct hs_regions *regions, const struct options *options)
{
	hs_auto(hs_results) struct hs_results *results = hs_results_new(regions);
	__attribute__((cleanup(hs_estimate_release))) struct hs_estimate estimate = {};
	struct hs_err err;
	int ret = gather(results, options, &err) ?: hs_estimate(results, &estimate, &err);

	for (size_t i = 0; i < results->warnings->len; i++)
		hs_say("warning: %s", (const char *)results->warnings->pdata[i]);
	if (ret)
		return hs_report_failure(&err);
	if (isnan(estimate.cpi))
		hs_say("CPI needs columns called 'instructions' and 'cycles'");
	if (options->json) {
		json_auto_t *json = hs_estimate_json(&estimate, regions);

		hs_json_print(stdout, json, false);
	} else {
		hs_estimate_print(stdout, &estimate, regions);
	}
	return HS_EXIT_DONE;
}

static int run(const struct hs_invocation *invocation)
{
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	g_autoptr(GPtrArray) patterns = g_ptr_array_new();
	struct options options = { .patterns = patterns };
	struct hs_err err;

	hs_parse_arguments(&parser, invocation, &options);
	g_ptr_array_add(patterns, NULL);
	if (hs_regions_load(options.directory, &regions, &err))
		return hs_report_failure(&err);
	return estimate_and_show(regions, &options);
}

const struct hs_command hs_estimate_command = {
	.name = "estimate",
	.summary = "Combine the regions' results into figures for the whole program",
	.run = run,
};
