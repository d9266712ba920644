/* `regions -- COMMAND`: a run that samples, one that counts markers, and one that checks them. */
#include <fcntl.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include "aggregator/aggregator.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/capture.h"
#include "cli/live.h"
#include "cli/regions.h"
#include "record/recorder.h"
#include "regions/counted/counting.h"
#include "regions/sampled/region_counts.h"
#include "tracee/isolation/runs.h"
#include "tracee/isolation/scratch.h"

#define FREQUENCY 1999
#define PROGRESS_NS (10 * HS_NS_PER_S)
#define NOTABLE_SHARE 0.05
#define PADDING "HWSAMP_CHECK_PADDING" /* moves the stack, where addresses are not randomised */

struct job {
	const struct hs_regions_options *options;
	const char *workspace;
	struct hs_regions *regions;
	struct hs_runs *runs;
	int run, run_count;
	char *recording;
	struct hs_aggregator *aggregator;
	struct hs_process_survey *survey;
	u64 command_cpu_ns;
	struct hs_counting counting;
	struct hs_process_start start;
	struct hs_cpu_mask mask;
	struct hs_programs *programs;
	bool run_misbehaved; /* as against a failure of our own */
};

static void release_job(struct job *job)
{
	hs_programs_free(job->programs);
	hs_counting_release(&job->counting);
	hs_process_start_release(&job->start);
	hs_aggregator_free(job->aggregator);
	hs_process_survey_free(job->survey);
	hs_runs_free(job->runs);
	g_free(job->recording);
}

static u64 next_progress_ns;

static void show_progress(double share)
{
	if (hs_now_ns() < next_progress_ns)
		return;
	hs_say("about %.0f%% done", 100 * MIN(share, 0.99));
	/* Ever more seldom, so that a run of hours does not fill the screen. */
	next_progress_ns = hs_now_ns() + PROGRESS_NS * (1 + 5 * MIN(share, 1));
}

typedef int run_function(struct job *job, const struct hs_target *target, struct hs_err *err);

static int run_command(struct job *job, bool is_real, run_function *function, struct hs_err *err)
{
	struct hs_target target = { .kind = HS_TARGET_COMMAND, .program = job->options->program };
	struct hs_err at_end;
	int ret = is_real ? hs_runs_begin_real(job->runs, &target.setup, err)
			  : hs_runs_begin_rehearsal(job->runs, &target.setup, err);

	next_progress_ns = hs_now_ns() + PROGRESS_NS;
	if (!ret && !is_real && job->counting.mask)
		target.setup = hs_cpu_mask_setup(job->counting.mask, target.setup);
	ret = ret ?: function(job, &target, err);
	int end = hs_runs_end(job->runs, &at_end);

	/* An interruption, or input that was cut short, is the cause of whatever else went wrong.
	 */
	if (end)
		*err = at_end;
	return end ?: ret;
}

static int next_run(struct job *job, const char *purpose, run_function *function,
		    struct hs_err *err)
{
	bool is_real = ++job->run == job->run_count;
	struct hs_err cause;

	hs_say("run %d of %d: %s", job->run, job->run_count, purpose);
	int ret = run_command(job, is_real, function, &cause);

	job->run_misbehaved = ret == -ECANCELED;
	return ret ? hs_fail(err, -ret, cause.remedy, "run %d: %s", job->run, cause.cause) : 0;
}

static u64 children_cpu_ns(void)
{
	struct rusage used;

	getrusage(RUSAGE_CHILDREN, &used);
	return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * HS_NS_PER_S +
	       (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * HS_NS_PER_US;
}

static int take_samples(void *aggregator, int wake_fd, struct hs_err *err)
{
	return hs_aggregator_run_until(aggregator, hs_now_ns() + HS_DRAIN_INTERVAL_NS, wake_fd,
				       err);
}

static int sample(struct job *job, const struct hs_target *target, struct hs_err *err)
{
	struct hs_live_options live = { .config = { .target = *target,
						    .source = "perf",
						    .event = "cpu-clock",
						    .frequency = FREQUENCY,
						    .only_user = true } };
	/* Symbols, lines and code bytes would cost a large program a fifth of its run time. */
	struct hs_aggregator_options analysis = { .history_ns = HS_RECORDING_HISTORY_NS,
						  .lacks_code = true,
						  .skips_vectors = true };
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	u64 cpu_before_ns = children_cpu_ns();
	int ret = hs_live_open(&live, &analysis, &job->aggregator, err)
			  ?: hs_recorder_open(job->aggregator, job->recording, &recorder, err);

	if (ret)
		return ret;
	struct hs_aggregator *aggregator = job->aggregator;
	struct hs_child *child = hs_capture_child(aggregator->capture);

	job->counting.survey = job->survey = hs_process_survey_new();
	job->survey->sites = &aggregator->profile->sites;
	hs_aggregator_observe(aggregator,
			      (struct hs_observer){ job->survey, .event = hs_process_survey_add });
	hs_auto(hs_follower) struct hs_follower *follower = NULL;

	if (job->counting.mask)
		ret = hs_follower_attach(child,
					 &(struct hs_follow_request){
						 .mask = job->counting.mask,
						 .client = { aggregator, .idle = take_samples } },
					 &follower, err);
	ret = ret ?: hs_capture_start(aggregator->capture, err);
	if (!ret && follower)
		ret = hs_follower_run(follower, err);
	while (!ret && !aggregator->has_ended)
		ret = hs_aggregator_run_until(aggregator, UINT64_MAX, -1, err);
	if (child->is_disposable)
		hs_child_end(child);
	hs_child_wait(child);
	job->counting.status = child->status;
	job->command_cpu_ns = children_cpu_ns() - cpu_before_ns;
	if (ret || child->status == job->options->expected_status)
		return ret;
	g_autofree char *status = hs_status_text(child->status);

	return hs_fail(err, ECANCELED,
		       "make it succeed; or, if that is its way, give --expect-status",
		       "the command ended with %s", status);
}

/* Regions are of user mode, so time in the kernel is not covered. */
static double covered_percent(const struct job *job)
{
	const struct hs_surveyed_process *process = job->counting.process;
	double sampled_ns = (double)process->work / process->samples * job->survey->samples;

	return round(1000.0 * process->work / MAX(sampled_ns, job->command_cpu_ns)) / 10;
}

static int choose_counters(struct job *job, struct hs_err *err)
{
	const struct hs_regions_options *options = job->options;
	struct hs_counting *counting = &job->counting;
	int ret = hs_process_survey_choose(job->survey, 0, options->comm, &counting->process, err);

	if (ret)
		return ret;
	const struct hs_surveyed_process *process = counting->process;

	job->regions->covered_percent = covered_percent(job);
	hs_say("process %s (%s): %.2f s of user time, %.0f%% of the command's CPU time%s",
	       process->comm, process->name.executable, 1e-9 * process->work,
	       job->regions->covered_percent,
	       process->samples < job->survey->samples ? "; --comm takes another" : "");
	if (process->sites.generated > NOTABLE_SHARE * process->samples)
		hs_say("warning: %.0f%% of that is in code generated at run time, which gets no "
		       "counters and seldom repeats: turn the JIT off if you can",
		       100.0 * process->sites.generated / process->samples);
	counting->makes_programs = options->makes_programs && process->threads == 1;
	counting->root = hs_runs_state(job->runs).root;
	return hs_counting_prepare(counting, &options->selection, options->consumer,
				   options->same_cpu, err);
}

static int count(struct job *job, const struct hs_target *target, struct hs_err *err)
{
	g_autofree char *padding = g_strnfill(1000, '.');

	if (job->options->checks)
		g_setenv(PADDING, padding, true);
	int ret = hs_counting_run(&job->counting, target, err);

	g_unsetenv(PADDING);
	return ret;
}

static int check(struct job *job, const struct hs_target *target, struct hs_err *err)
{
	u32 drifting = 0;
	int ret = hs_counting_check(&job->counting, target, &drifting, err);

	if (drifting)
		hs_say("%u of %u counters drift between runs, so markers avoid them", drifting,
		       job->counting.plan->count);
	return ret;
}

static int run_plainly(struct job *job, const struct hs_target *target, struct hs_err *err)
{
	struct hs_child *child = NULL;
	int ret = hs_child_spawn(target->program, target->setup, &child, err)
			  ?: hs_child_release(child, err);

	if (!ret) {
		hs_child_wait(child);
		job->counting.status = child->status;
	}
	hs_child_free(child);
	return ret;
}

static int capture_programs(struct job *job, const struct hs_target *target, struct hs_err *err)
{
	struct hs_child *child = NULL;
	int ret = hs_child_spawn(target->program, target->setup, &child, err)
			  ?: hs_programs_capture_from(job->programs, child, err);

	hs_child_free(child);
	return ret;
}

static int write_programs(struct job *job, struct hs_err *err)
{
	hs_say("writing, counting and checking %u programs", hs_programs_missing(job->programs));
	return hs_programs_write(job->programs, hs_runs_state(job->runs).root, err);
}

static int make_programs(struct job *job, struct hs_err *err)
{
	const struct hs_counting *counting = &job->counting;
	const char *refusal = hs_runs_state(job->runs).refusal;

	if (!counting->makes_programs) {
		job->run++;
		hs_regions_note(job->regions,
				"there are no region programs, because the process has threads");
		return 0;
	}
	/* No counted run is real, so none would show that the command then does other work. */
	job->run_misbehaved = refusal;
	if (refusal)
		return hs_fail(err, ECANCELED, NULL,
			       "programs would be of other work than the real run's");
	job->programs = hs_programs_new(
		&(struct hs_programs_request){ job->options->programs, job->workspace,
					       &counting->process->name, counting->plan,
					       counting->run, counting->mask,
					       job->options->selection.threads, show_progress },
		job->regions);
	int ret = next_run(job, "capturing the regions, and replaying each in the engine",
			   capture_programs, err)
			  ?: write_programs(job, err);

	if (!ret && hs_programs_missing(job->programs)) {
		job->run_count++;
		ret = next_run(job, "capturing again those that have no program", capture_programs,
			       err)
			      ?: write_programs(job, err);
	}
	return ret ?: hs_programs_describe(job->programs, job->regions, err);
}

static int run_for_effects(struct job *job, const struct hs_target *target, struct hs_err *err)
{
	int ret = run_plainly(job, target, err);
	g_autofree char *status = hs_status_text(job->counting.status);

	if (ret || job->counting.status == job->options->expected_status)
		return ret;
	return hs_fail(err, ECANCELED, "make the program repeat itself",
		       "the runs diverged: this one ended with %s", status);
}

/* Whoever asks for regions expects the command's work to be done, even if there can be none. */
static void finish_without_regions(struct job *job, struct hs_err *err)
{
	struct hs_runs_state state = hs_runs_state(job->runs);
	struct hs_err cause = *err, ignored;
	bool works_outside = false;

	if (!state.has_taken_effect && !state.interruption) {
		hs_say("there will be no regions; the command now runs once as it is");
		works_outside = !run_command(job, true, run_plainly, &ignored) &&
				job->counting.status == job->options->expected_status;
	}
	if (state.interruption && !state.has_taken_effect && !job->options->is_repeatable)
		hs_err_set(err, NULL, "%s; the command has had no effect", cause.cause);
	else if (state.refusal && (job->run_misbehaved || !job->counting.process))
		hs_err_set(err, HS_REPEATABLE_REMEDY, "%s. A rehearsal may not %s%s%s%s",
			   cause.cause, state.refusal,
			   state.why_no_sandbox ? " (no sandbox here: " : "",
			   state.why_no_sandbox ?: "", state.why_no_sandbox ? ")" : "");
	else if (works_outside && job->run_misbehaved && job->run == 1 && job->counting.mask &&
		 !job->mask.is_of_host)
		hs_err_set(
			err,
			"if it needs a newer CPU, give --same-cpu; or else, " HS_REPEATABLE_REMEDY,
			"%s in its sandbox and on the simulator's CPU, but it succeeds outside",
			cause.cause);
	else if (works_outside && job->run_misbehaved && job->run == 1 &&
		 !job->options->is_repeatable)
		hs_err_set(err, HS_REPEATABLE_REMEDY, "%s in its sandbox, but it succeeds outside",
			   cause.cause);
}

/* Returns the copy's path, or NULL. */
static const char *keep_input(const struct job *job, int from, off_t offset)
{
	g_autofree char *path = g_build_filename(job->workspace, HS_INPUT_FILE, NULL);
	hs_auto_fd int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, HS_PRIVATE);
	ssize_t sent;

	while ((sent = sendfile(to, from, &offset, INT32_MAX)) > 0)
		continue;
	if (!sent)
		return hs_regions_text(job->regions, path);
	hs_regions_note(job->regions, "its input could not be kept (%s): give it to the simulator",
			g_strerror(errno));
	unlink(path);
	return NULL;
}

static void keep_evidence(const struct job *job)
{
	struct hs_runs_state state = hs_runs_state(job->runs);
	g_autofree char *path = g_build_filename(job->workspace, HS_RERUN_LOG, NULL);

	if (state.input >= 0)
		keep_input(job, state.input, 0);
	if (state.errors->len)
		g_file_set_contents_full(path, (const char *)state.errors->data, state.errors->len,
					 G_FILE_SET_CONTENTS_NONE, HS_PRIVATE, NULL);
}

static const char *worker_input(const struct job *job)
{
	const struct hs_process_start *start = &job->start;
	int piped = hs_runs_state(job->runs).input;

	if (start->input == HS_STDIN_FILE)
		return hs_regions_text(job->regions, start->input_path);
	if (start->input == HS_STDIN_UNNAMED)
		return keep_input(job, fileno(start->unnamed_input), ftello(start->unnamed_input));
	if (start->input == HS_STDIN_INHERITED && piped >= 0)
		return keep_input(job, piped, 0);
	if (start->input == HS_STDIN_PIPED)
		hs_regions_note(job->regions,
				"its input is a pipe from another process, which no export holds: "
				"save that in a file, and redirect the program's input from there");
	return NULL;
}

static void describe_worker(const struct job *job)
{
	const struct hs_selection *selection = &job->options->selection;
	const char *refusal = hs_runs_state(job->runs).refusal;
	struct hs_regions *regions = job->regions;

	regions->provenance.command = g_strdupv(job->start.argv);
	regions->provenance.directory = hs_regions_text(regions, job->start.directory);
	regions->provenance.standard_input = worker_input(job);
	regions->provenance.is_forked = job->start.is_forked;
	hs_regions_keep_environment(regions, job->start.environment);
	if (job->start.is_forked)
		hs_regions_note(regions, "the process was forked without exec, so its markers "
					 "count from that fork");
	if (refusal)
		hs_regions_note(regions, "only the last run was allowed to %s", refusal);
	if ((selection->interval && !selection->interval_is_time) ||
	    (selection->warmup && !selection->warmup_is_time))
		hs_regions_note(regions,
				"a length without a unit was taken as nanoseconds of CPU time");
}

static int run_all(struct job *job, struct hs_err *err)
{
	static const char *const times[] = { "twice", "three times", "four times", "five times" };
	const struct hs_regions_options *options = job->options;

	hs_say("the command will run %s, with the same input; only the last run %s",
	       times[job->run_count - 2],
	       options->is_repeatable ? "shows its output" : "has any effect or output");
	int ret = next_run(job, "sampling", sample, err) ?:
	       choose_counters(job, err) ?:
	       next_run(job, "counting", count, err) ?:
	       (options->checks ? next_run(job, "checking that the counts repeat", check, err) : 0) ?:
	       hs_counting_regions(&job->counting, &options->selection, job->regions, err);

	if (ret || !options->makes_programs)
		return ret;
	/* The real run sees the real CPU, or its results could differ from those of a plain one. */
	return make_programs(job, err)
		       ?: next_run(job, "the command as it is", run_for_effects, err);
}

int hs_regions_of_markers(const struct hs_regions_options *options, const char *workspace,
			  struct hs_regions *regions, int *interruption, struct hs_err *err)
{
	__attribute__((cleanup(release_job))) struct job job = {
		.options = options,
		.workspace = workspace,
		.regions = regions,
		.run_count = 2 + options->checks + 2 * options->makes_programs,
		.mask = hs_cpu_mask_of(options->same_cpu),
		.recording = g_build_filename(workspace, HS_SAMPLING_FILE, NULL),
		.counting = { .progress = show_progress,
			      .start = &job.start,
			      .mask = options->makes_programs ? &job.mask : NULL },
	};
	int ret = hs_program_check(*options->program, err);

	if (ret)
		return ret;
	job.runs = hs_runs_new(options->program, options->is_repeatable);
	ret = run_all(&job, err);
	g_clear_pointer(&job.programs, hs_programs_free);
	if (ret) {
		finish_without_regions(&job, err);
		keep_evidence(&job);
	} else {
		describe_worker(&job);
		hs_regions_describe_by_phases(job.aggregator, job.recording, regions);
	}
	*interruption = hs_runs_state(job.runs).interruption;
	return ret;
}
