#include <math.h>

#include "cli/tma.h"
#include "report/top_down.h"

/* @time_s is NaN for the whole run. */
static void print_json(const struct hs_tma_options *options, const struct hs_tma_result *result,
		       double time_s, const struct hs_aggregator *aggregator)
{
	struct hs_json_stream stream = { .out = stdout, .one_line = options->interval_ms };

	hs_json_open_object(&stream, NULL);
	hs_json_put_members(&stream, hs_export_tma_json(result));
	if (!isnan(time_s))
		hs_json_put(&stream, "time_s", json_real(time_s));
	if (aggregator)
		hs_export_put_task_trees(&stream, aggregator);
	hs_json_close(&stream);
}

static void print_start(const struct hs_tma_options *options, const struct hs_tma_result *result)
{
	if (options->csv_separator) {
		hs_export_tma_heading(stderr, result);
		hs_export_tma_csv_header(stdout, options->csv_separator);
	} else if (!options->json) {
		hs_export_tma_heading(stdout, result);
	}
}

static void print_summaries(const struct hs_tma_result *result, double time_s)
{
	for (int i = 0; i < result->tree_count; i++) {
		g_autofree char *summary = hs_export_tma_summary(&result->trees[i]);

		printf("%9.3f s  %s%s%s\n", time_s,
		       result->tree_count > 1 ? result->trees[i].pmu : "",
		       result->tree_count > 1 ? "  " : "", summary);
	}
}

void hs_tma_print_interval(const struct hs_tma_options *options, const struct hs_tma_result *result,
			   double time_s, bool first)
{
	if (first)
		print_start(options, result);
	if (options->json) {
		print_json(options, result, time_s, NULL);
	} else if (options->csv_separator) {
		hs_export_tma_csv(stdout, result, &(struct hs_tma_scope){ .time_s = time_s },
				  options->csv_separator);
	} else if (options->verbose) {
		printf("\nUp to %.3f s:\n", time_s);
		hs_export_tma_text(stdout, result, "", true);
	} else {
		print_summaries(result, time_s);
	}
	fflush(stdout);
}

void hs_tma_print_total(const struct hs_tma_options *options, const struct hs_tma_result *result,
			const struct hs_aggregator *aggregator, bool first)
{
	if (first)
		print_start(options, result);
	if (options->json) {
		print_json(options, result, NAN, aggregator);
		return;
	}
	if (options->csv_separator) {
		hs_export_tma_csv(stdout, result, &(struct hs_tma_scope){ .time_s = NAN },
				  options->csv_separator);
		return;
	}
	putchar('\n');
	hs_export_tma_text(stdout, result, "", options->verbose);
	if (result->built_in && options->level > 2 && result->trees[0].verdict == HS_TMA_BOTTLENECK)
		puts("\nThe built-in model has few nodes below level 2; 'hwsamp tables install' adds the rest.");
}
