#include "regions/sampled/recording_regions.h"

#include <math.h>

#include "regions/sampled/interval_warmup.h"
#include "regions/sampled/region_counts.h"
#include "regions/sampled/reuse_warmup.h"
#include "regions/sampled/sampled_regions.h"
#include "topdown/top_down.h"

/* Tasks that exited longer ago are forgotten, so that a busy host's recording fits in memory. */
#define HISTORY_NS HS_NS_PER_S

struct source {
	const char *path;
	GBytes *piped;
	const char *symfs;
	struct hs_filter filter;
	const struct hs_messages *messages;
};

static int open_pass(const struct source *source, struct hs_aggregator **out, struct hs_err *err)
{
	struct hs_aggregator_options analysis = { .history_ns = HISTORY_NS,
						  .symfs = source->symfs,
						  .filter = source->filter };
	struct hs_input *input;
	int ret = source->piped ? hs_input_open_bytes(source->path, source->piped, &input, err)
				: hs_input_open(source->path, &input, err);

	if (!ret)
		*out = hs_aggregator_of_input(input, &analysis);
	return ret;
}

static int survey_processes(const struct source *source, struct hs_process_survey *survey,
			    struct hs_recording_gaps *gaps, struct hs_err *err)
{
	hs_auto(hs_aggregator) struct hs_aggregator *pass = NULL;
	int ret = open_pass(source, &pass, err);

	if (ret)
		return ret;
	hs_aggregator_observe(pass, (struct hs_observer){ survey, .event = hs_process_survey_add });
	ret = hs_aggregator_finish(pass, err);
	if (!ret)
		source->messages->warn_of_gaps(pass);
	*gaps = (struct hs_recording_gaps){
		hs_profile_lost(pass->profile), pass->profile->losses[HS_LOSS_THROTTLED],
		pass->input->damage.chunks, pass->input->damage.truncated,
		pass->filtered_samples && hs_filter_splits_processes(&source->filter)
	};
	return ret;
}

static void announce(const struct hs_process_survey *survey,
		     const struct hs_surveyed_process *chosen,
		     const struct hs_regions_request *request)
{
	bool is_mix = false;
	u64 all = 0;

	hs_for_each(const struct hs_surveyed_process, process, survey->processes) {
		all += process->samples;
		is_mix |= process->workload != 0;
	}
	g_autofree char *workload = g_strdup_printf(" of W%u", chosen->workload);
	const char *hint = is_mix ? "; --workload, --pid or --comm takes another"
				  : "; --pid or --comm takes another";
	bool had_choice = !request->pid && !request->comm && all > chosen->samples;

	request->messages->say("taking %s (pid %u%s)%s: %" PRIu64 " of %" PRIu64
			       " user-mode samples, %u thread%s%s",
			       chosen->comm, chosen->pid, is_mix ? workload : "",
			       had_choice ? ", the busiest process" : "", chosen->samples, all,
			       chosen->threads, chosen->threads == 1 ? "" : "s",
			       had_choice ? hint : "");
}

/* SimPoint itself clusters any vectors; every other consumer has to find the regions again. */
static int check_consumer(const char *why_not, const struct hs_regions_request *request,
			  struct hs_err *err)
{
	if (!why_not || !request->consumer ||
	    (request->file && !strcmp(request->consumer, "simpoint")))
		return 0;
	return hs_fail(
		err, EINVAL,
		request->file
			? "give '-- COMMAND' instead of a file; or, with a PMU, 'hwsamp record "
			  "--user -e instructions -c 1000003 -- COMMAND'"
			: "run it again on a quieter machine; with --comm, take a process that "
			  "starts with an exec",
		"%s needs counted boundaries, but %s", request->consumer, why_not);
}

struct counts_observer {
	const struct hs_interval_cutter *cutter;
	struct hs_region_counts *counts;
};

static void keep_counts(void *context, const struct hs_event *event,
			const struct hs_attribution *attribution)
{
	const struct counts_observer *observer = context;
	const struct hs_interval_cutter *cutter = observer->cutter;

	if (attribution->task && attribution->task->process->serial == cutter->process->serial)
		hs_region_counts_add(observer->counts, event, cutter->intervals->len);
}

static int cut_and_choose(const struct source *source, const struct hs_surveyed_process *process,
			  u64 length, const struct hs_recording_gaps *gaps,
			  const struct hs_selection *selection, struct hs_regions **out,
			  struct hs_err *err)
{
	hs_auto(hs_aggregator) struct hs_aggregator *pass = NULL;
	int ret = open_pass(source, &pass, err);

	if (ret)
		return ret;
	hs_auto(hs_interval_cutter) struct hs_interval_cutter *cutter =
		hs_interval_cutter_new(process, &pass->profile->sites, length, selection);
	__attribute__((cleanup(
		hs_warmup_survey_release))) struct hs_warmup_survey warmup = { .cutter = cutter };
	hs_auto_region_counts struct hs_region_counts counts = {};
	struct counts_observer observer = { cutter, &counts };

	hs_top_down_attach(pass, 0);
	hs_aggregator_observe(pass,
			      (struct hs_observer){ cutter, .event = hs_interval_cutter_add });
	hs_aggregator_observe(pass, (struct hs_observer){ &observer, .event = keep_counts });
	hs_aggregator_observe(pass, (struct hs_observer){ &warmup, .event = hs_warmup_survey_add });
	ret = hs_aggregator_finish(pass, err);
	if (ret)
		return ret;
	hs_interval_cutter_finish(cutter);
	if (!cutter->intervals->len)
		return hs_fail(err, EAGAIN, "try again", "%s changed while it was read",
			       source->path);
	*out = hs_sampled_regions(cutter, gaps, selection);
	hs_warmup_suggest(&warmup, *out);
	hs_place_warmups(*out, selection);
	hs_region_counts_describe(&counts, pass, *out);
	return 0;
}

/* Of the user-mode work in the recording: by period, since samples need not weigh alike. */
static double covered_percent(const struct hs_process_survey *survey,
			      const struct hs_surveyed_process *chosen)
{
	double all = 0;

	hs_for_each(const struct hs_surveyed_process, process, survey->processes)
		all += process->unit == chosen->unit ? process->work : 0;
	return all ? 100.0 * chosen->work / all : NAN;
}

int hs_regions_of_recording(const char *path, GBytes *piped,
			    const struct hs_regions_request *request, struct hs_regions **out,
			    u32 *programs, struct hs_err *err)
{
	hs_auto(hs_process_survey) struct hs_process_survey *survey = hs_process_survey_new();
	const struct source source = { path, piped, request->symfs, request->filter,
				       request->messages };
	const struct hs_surveyed_process *process;
	struct hs_recording_gaps gaps;
	u64 length;
	int ret = survey_processes(&source, survey, &gaps, err);

	if (!ret)
		ret = hs_process_survey_choose(survey, request->pid, request->comm, &process, err);
	if (ret)
		return ret;
	announce(survey, process, request);
	*programs = process->programs;
	ret = hs_sampled_interval_length(process, &request->selection, &length, err);
	if (!ret)
		ret = check_consumer(hs_why_not_counted(process, &gaps, length), request, err);
	if (!ret)
		ret = cut_and_choose(&source, process, length, &gaps, &request->selection, out,
				     err);
	if (!ret)
		(*out)->covered_percent = covered_percent(survey, process);
	return ret;
}
