/* `hwsamp tma` of a target, or of a recording. */
#include "cli/recording.h"
#include "cli/tma.h"
#include "report/top_down.h"

#define TASK_LINES 10

/* -I: the counts since the last result, of the first workload that has any. */
struct window {
	const struct hs_tma_options *options;
	const struct hs_aggregator *aggregator;
	struct hs_u64map tally;
	u64 end_ns;
	u32 workload;
	bool has_workload, has_printed;
};

static void close_window(struct window *window, u64 end_ns)
{
	hs_auto_tma_result struct hs_tma_result result = {};
	const struct hs_u64map *tally = &window->tally;
	const struct hs_tma_setup *setup;
	struct hs_err ignored;

	if (!hs_top_down_setup(window->aggregator, window->workload, &setup, &ignored) &&
	    !hs_tma_setup_evaluate(setup, &tally, 1, &result, &ignored)) {
		hs_tma_print_interval(window->options, &result,
				      (double)(end_ns - window->aggregator->profile->start_ns) /
					      HS_NS_PER_S,
				      !window->has_printed);
		window->has_printed = true;
	}
	hs_u64map_clear(&window->tally);
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution G_GNUC_UNUSED)
{
	struct window *window = context;
	u64 length_ns = window->options->interval_ms * HS_NS_PER_MS;

	if (event->time_ns >= window->end_ns) {
		close_window(window, window->end_ns);
		window->end_ns =
			event->time_ns + length_ns -
			(event->time_ns - window->aggregator->profile->start_ns) % length_ns;
	}
	if (event->type != HS_EVENT_COUNTS)
		return;
	if (!window->has_workload)
		window->workload = event->workload;
	window->has_workload = true;
	if (event->workload == window->workload)
		hs_tma_tally(&window->tally, &event->counts);
}

static int print_results(const struct window *window, struct hs_err *err)
{
	const struct hs_tma_options *options = window->options;
	const struct hs_aggregator *aggregator = window->aggregator;
	u32 workload =
		window->has_workload ? window->workload : hs_export_top_down_workload(aggregator);
	hs_auto_tma_result struct hs_tma_result total = {};
	int ret = hs_top_down_of_workload(aggregator, workload, &total, err);

	if (ret)
		return ret;
	if (g_hash_table_size(aggregator->profile->workloads) > 1 && !options->filter.workloads)
		hs_say("the tree of the whole run is that of W%u; --workload takes another",
		       workload);
	hs_tma_print_total(options, &total, aggregator, !window->has_printed);
	if (options->json)
		return 0;
	if (options->csv_separator && options->per_task)
		hs_export_task_trees_csv(stdout, aggregator, options->csv_separator);
	else if (options->per_task)
		hs_export_task_trees_text(stdout, aggregator, options->verbose);
	else if (!options->csv_separator)
		hs_export_task_lines(stdout, aggregator, TASK_LINES);
	return 0;
}

int hs_tma_of_counters(const struct hs_tma_options *options, struct hs_err *err)
{
	struct hs_aggregator_options analysis = { .finds_phases = true,
						  .symfs = options->symfs,
						  .filter = options->filter };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	int ret = options->file
			  ? hs_aggregator_open_file(options->file, &analysis, &aggregator, err)
			  : hs_live_open(&options->live, &analysis, &aggregator, err);

	if (ret)
		return ret;
	struct window window = { .options = options, .aggregator = aggregator };

	if (options->file)
		hs_top_down_attach(aggregator, options->level);
	if (options->interval_ms)
		hs_aggregator_observe(aggregator,
				      (struct hs_observer){ &window, .event = on_event });
	ret = options->file ? hs_read_to_end(aggregator, err)
			    : hs_live_measure(aggregator, &options->live, "counting", err);
	if (!ret)
		close_window(&window, aggregator->profile->end_ns);
	hs_u64map_release(&window.tally);
	return ret ?: print_results(&window, err);
}
