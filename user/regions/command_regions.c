#include "regions/command_regions.h"

#include <math.h>

#include "regions/counted/counting.h"
#include "regions/counted/sampling_run.h"
#include "regions/counted/worker.h"
#include "regions/programs/programs.h"
#include "regions/sampled/region_counts.h"

#define FREQUENCY 1999
#define NOTABLE_SHARE 0.05
#define PADDING "HWSAMP_CHECK_PADDING" /* moves the stack, where addresses are not randomised */

struct job {
	struct hs_run_series *command;
	const struct hs_regions_request *request;
	struct hs_regions *regions;
	struct hs_sampling_run sampling;
	struct hs_counting counting;
	struct hs_programs *programs;
};

/* Regions are of user mode, so time in the kernel is not covered. */
static double covered_percent(const struct hs_sampling_run *run,
			      const struct hs_surveyed_process *process)
{
	double sampled_ns = (double)process->work / process->samples * run->survey->samples;

	return round(1000.0 * process->work / MAX(sampled_ns, run->cpu_ns)) / 10;
}

static int choose_counters(struct job *job, struct hs_err *err)
{
	const struct hs_regions_request *request = job->request;
	struct hs_counting *counting = &job->counting;

	counting->survey = job->sampling.survey;
	int ret = hs_process_survey_choose(job->sampling.survey, 0, request->comm,
					   &counting->process, err);

	if (ret)
		return ret;
	const struct hs_surveyed_process *process = counting->process;

	job->regions->covered_percent = covered_percent(&job->sampling, process);
	request->messages->say(
		"process %s (%s): about %.2f s of user time by its samples, %.0f%% of the command's CPU time%s",
		process->comm, process->name.executable, 1e-9 * process->work,
		job->regions->covered_percent,
		process->samples < counting->survey->samples ? "; --comm takes another" : "");
	if (process->sites.generated > NOTABLE_SHARE * process->samples)
		request->messages->say(
			"warning: %.0f%% of that is in code generated at run time, which gets no "
			"counters and seldom repeats: turn the JIT off if you can",
			100.0 * process->sites.generated / process->samples);
	if (process->threads > 1 && !g_strcmp0(request->consumer, "champsim"))
		return hs_fail(err, EINVAL, "run it with one thread, or use --for gem5",
			       "%s ran %u threads, and " HS_WHY_CHAMPSIM_HAS_NO_THREADS,
			       process->comm, process->threads);
	counting->makes_programs = request->makes_programs;
	counting->root = hs_runs_state(job->command->runs).root;
	return hs_counting_prepare(counting, &request->selection, request->consumer,
				   request->same_cpu, err);
}

static int count(void *context, const struct hs_target *target, struct hs_err *err)
{
	struct job *job = context;
	g_autofree char *padding = g_strnfill(1000, '.');

	if (job->request->checks)
		g_setenv(PADDING, padding, true);
	int ret = hs_counting_run(&job->counting, target, err);

	g_unsetenv(PADDING);
	return ret;
}

static int check(void *context, const struct hs_target *target, struct hs_err *err)
{
	struct job *job = context;
	u32 drifting = 0;
	int ret = hs_counting_check(&job->counting, target, &drifting, err);

	if (drifting)
		job->request->messages->say(
			"%u of %u counters drift between runs, so markers avoid them", drifting,
			job->counting.plan->count);
	return ret;
}

static int capture(void *programs, const struct hs_target *target, struct hs_err *err)
{
	struct hs_child *child = NULL;
	int ret = hs_child_spawn(target->program, target->setup, &child, err)
			  ?: hs_programs_capture_from(programs, child, err);

	hs_child_free(child);
	return ret;
}

static int capture_and_write(struct job *job, const char *purpose, struct hs_err *err)
{
	int ret = hs_series_run(job->command, purpose, capture, job->programs, err);

	if (ret || !hs_programs_unwritten(job->programs))
		return ret;
	job->request->messages->say("writing, counting and checking %u programs",
				    hs_programs_unwritten(job->programs));
	return hs_programs_write(job->programs, hs_runs_state(job->command->runs).root, err);
}

static int make_programs(struct job *job, struct hs_err *err)
{
	const struct hs_counting *counting = &job->counting;
	struct hs_run_series *command = job->command;

	/* No counted run is real, so none would show that the command then does other work. */
	command->has_misbehaved = hs_runs_state(command->runs).refusal;
	if (command->has_misbehaved)
		return hs_fail(err, ECANCELED, NULL,
			       "programs would be of other work than the real run's");
	job->programs = hs_programs_new(
		&(struct hs_programs_request){
			job->request->programs, command->workspace, &counting->process->name,
			counting->plan, counting->run, counting->mask,
			job->request->selection.threads, counting->progress, counting->root },
		job->regions);
	int ret = capture_and_write(job, "capturing the regions, and replaying each in the engine",
				    err);

	while (!ret && hs_programs_can_retry(job->programs)) {
		command->run_count++;
		ret = capture_and_write(job, "capturing again those that have no program", err);
	}
	return ret ?: hs_programs_describe(job->programs, job->regions, err);
}

static int run_all(struct job *job, struct hs_err *err)
{
	static const char *const times[] = { "twice", "three times", "four times", "five times" };
	const struct hs_regions_request *request = job->request;
	struct hs_run_series *command = job->command;

	command->run_count = 2 + request->checks + 2 * request->makes_programs;
	request->messages->say("the command will run %s, with the same input; only the last run %s",
			       times[command->run_count - 2],
			       request->is_repeatable ? "shows its output"
						      : "has any effect or output");
	int ret = hs_series_run(command, "sampling", hs_sampling_run, &job->sampling, err);

	ret = ret ?: choose_counters(job, err);
	ret = ret ?: hs_series_run(command, "counting", count, job, err);
	if (!ret && request->checks)
		ret = hs_series_run(command, "checking that the counts repeat", check, job, err);
	ret = ret ?: hs_counting_regions(&job->counting, &request->selection, job->regions, err);
	if (ret || !request->makes_programs)
		return ret;
	ret = make_programs(job, err);
	/* The real run sees the real CPU, or its results could differ from those of a plain one. */
	return ret
		       ?: hs_series_run(command, "the command as it is", hs_series_run_plainly,
					command, err);
}

int hs_regions_by_markers(struct hs_run_series *command, struct hs_regions *regions,
			  struct hs_err *err)
{
	const struct hs_regions_request *request = command->request;
	const struct hs_selection *selection = &request->selection;
	struct hs_cpu_mask mask = hs_cpu_mask_of(request->same_cpu);
	struct hs_process_start start = {};

	mask.is_for_traces = !g_strcmp0(request->consumer, "champsim");
	command->mask = request->makes_programs ? &mask : NULL;
	struct job job = {
		.command = command,
		.request = request,
		.regions = regions,
		/* Symbols, lines and code bytes would cost a large program a fifth of its run time.
		 */
		.sampling = { command,
			      { .source = "perf",
				.event = "cpu-clock",
				.frequency = FREQUENCY,
				.only_user = true },
			      .analysis = { .lacks_code = true, .skips_vectors = true } },
		.counting = { .progress = request->messages->progress,
			      .start = &start,
			      .mask = command->mask,
			      .status = request->expected_status },
	};
	int ret = run_all(&job, err);

	if (ret) {
		hs_series_finish_after(command, err);
		hs_worker_keep_evidence(command, regions);
	} else {
		hs_worker_describe(command, &start, regions);
		hs_regions_describe_by_phases(job.sampling.aggregator, command->recording, regions);
	}
	if ((selection->interval && !selection->interval_is_time) ||
	    (selection->warmup && !selection->warmup_is_time))
		hs_regions_note(regions,
				"a length without a unit was taken as nanoseconds of CPU time");
	command->mask = NULL;
	hs_programs_free(job.programs);
	hs_counting_release(&job.counting);
	hs_sampling_run_release(&job.sampling);
	hs_process_start_release(&start);
	return ret;
}
