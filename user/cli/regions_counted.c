/* `regions -- COMMAND`: a sampling run, then a run that counts markers. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "aggregator/counting.h"
#include "aggregator/recorder.h"
#include "aggregator/region_counts.h"
#include "base/clock.h"
#include "capture/input_replay.h"
#include "cli/live.h"
#include "cli/regions.h"

#define FREQUENCY 1999
#define PROGRESS_NS (10 * HS_NS_PER_S)
#define NOTABLE_SHARE 0.05
#define PADDING "HWSAMP_CHECK_PADDING" /* moves the stack, where addresses are not randomised */

struct job {
	const struct hs_regions_options *options;
	int runs;
	char *recording, *log;
	struct hs_input_replay *input;
	struct hs_aggregator *aggregator;
	struct hs_census *census;
	struct hs_counting counting;
};

static void release_job(struct job *job)
{
	hs_counting_release(&job->counting);
	hs_aggregator_free(job->aggregator);
	hs_census_free(job->census);
	hs_input_replay_free(job->input);
	g_free(job->recording);
	g_free(job->log);
}

static int sample_to_end(struct job *job, const struct hs_live_options *live, struct hs_err *err)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ };
	struct sigaction before[G_N_ELEMENTS(handled)];

	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		sigaction(handled[i], NULL, &before[i]);
	int ret = hs_live_start(job->aggregator, live, err)
			  ?: hs_live_run_to_end(job->aggregator, err);

	job->counting.status = hs_live_exit_status(job->aggregator);
	/* The next run must inherit what this one did. */
	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		sigaction(handled[i], &before[i], NULL);
	return ret;
}

static int sampling_run(struct job *job, struct hs_err *err)
{
	int streams[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	struct hs_live_options live = { .config = { .target = { .kind = HS_TARGET_COMMAND,
								.program = job->options->program,
								.streams = streams },
						    .source = "perf",
						    .event = "cpu-clock",
						    .frequency = FREQUENCY,
						    .only_user = true } };
	struct hs_aggregator_options analysis = { .history_ns = HS_RECORDING_HISTORY_NS };
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	int ret = hs_input_replay_begin(job->input, &streams[STDIN_FILENO], err) ?:
		  hs_live_open(&live, &analysis, &job->aggregator, err) ?:
		  hs_recorder_open(job->aggregator, job->recording, &recorder, err);

	if (ret)
		return ret;
	/*
	 * Symbols, lines and code bytes would cost a large program a fifth of its run time. Only
	 * Top-down, which is what finds phases here, needs them: to match regions to phases.
	 */
	if (!job->aggregator->options.finds_phases) {
		job->aggregator->profile->images.origin = HS_CODE_RECORDED;
		job->aggregator->profile->skips_vectors = true;
	}
	job->counting.census = job->census = hs_census_new(job->aggregator);
	hs_say("the command will run %s, with the same input; its output is shown once",
	       job->runs == 2 ? "twice" : "three times");
	hs_say("run 1 of %d: sampling", job->runs);
	ret = sample_to_end(job, &live, err) ?: hs_input_replay_end(job->input, err);
	if (ret || job->counting.status == job->options->expected_status)
		return ret;
	g_autofree char *status = hs_status_text(job->counting.status);

	return hs_fail(err, ECANCELED,
		       "make it succeed; or, if that is its way, give --expect-status",
		       "run 1 ended with %s, so there is no second", status);
}

static int choose_counters(struct job *job, struct hs_err *err)
{
	const struct hs_regions_options *options = job->options;
	struct hs_counting *counting = &job->counting;
	int ret = hs_census_busiest(job->census, options->comm, &counting->process, err);

	if (ret)
		return ret;
	const struct hs_census_entry *process = counting->process;

	hs_say("process %s (%s): %.2f s of user time, %.0f%% of the command's%s", process->comm,
	       process->name.executable, 1e-9 * process->user_ns,
	       100.0 * process->samples / hs_census_samples(job->census),
	       process->samples < hs_census_samples(job->census) ? "; --comm takes another" : "");
	if (process->generated_samples > NOTABLE_SHARE * process->samples)
		hs_say("warning: %.0f%% of that is in code generated at run time, which gets no "
		       "counters and seldom repeats: turn the JIT off if you can, or give --check",
		       100.0 * process->generated_samples / process->samples);
	return hs_counting_prepare(counting, &options->selection, options->consumer,
				   options->same_cpu, err);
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

static int explain_rerun(int number, int ret, struct hs_err *err)
{
	struct hs_err cause = *err;

	return hs_fail(err, -ret, cause.remedy, "run %d: %s", number, cause.cause);
}

/* Not /dev/null unless the first run had that too: grep, tar and others then skip their work. */
static int open_discarded_output(void)
{
	struct stat ours, null;
	bool was_null = !fstat(STDOUT_FILENO, &ours) && !stat("/dev/null", &null) &&
			S_ISCHR(ours.st_mode) && ours.st_rdev == null.st_rdev;

	return open(was_null ? "/dev/null" : "/dev/zero", O_WRONLY | O_CLOEXEC);
}

/* @dropped is NULL for the counted run itself. */
static int rerun(struct job *job, u32 *dropped, struct hs_err *err)
{
	hs_auto_fd int nowhere = open_discarded_output();
	hs_auto_fd int log = open(job->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, HS_PRIVATE);
	int streams[] = { STDIN_FILENO, nowhere, log };
	struct hs_target target = { .kind = HS_TARGET_COMMAND,
				    .program = job->options->program,
				    .streams = streams };

	if (nowhere < 0 || log < 0)
		return hs_fail_errno(err, NULL, "cannot write %s", log < 0 ? job->log : "to /dev");
	int ret = hs_input_replay_begin(job->input, &streams[STDIN_FILENO], err);

	next_progress_ns = hs_now_ns() + PROGRESS_NS;
	if (!ret)
		ret = dropped ? hs_counting_check(&job->counting, &target, dropped, err)
			      : hs_counting_run(&job->counting, &target, err);
	if (ret)
		return explain_rerun(dropped ? 3 : 2, ret, err);
	unlink(job->log);
	return hs_input_replay_end(job->input, err);
}

static int counted_run(struct job *job, struct hs_err *err)
{
	hs_say("run 2 of %d: counting at %u places", job->runs, job->counting.plan->count);
	return rerun(job, NULL, err);
}

static int checking_run(struct job *job, struct hs_regions *regions, struct hs_err *err)
{
	g_autofree char *padding = g_strnfill(1000, '.');
	u32 dropped = 0;

	hs_say("run 3 of 3: checking that the counts repeat");
	g_setenv(PADDING, padding, true);
	int ret = rerun(job, &dropped, err);

	g_unsetenv(PADDING);
	hs_regions_note(regions, "--check barred %u of %u counters from being markers", dropped,
			job->counting.plan->count);
	return ret;
}

static void describe_command(const struct job *job, struct hs_regions *regions)
{
	g_autofree char *directory = g_get_current_dir(), *copy = hs_input_replay_file(job->input);
	g_autofree char *input = hs_draft_final_path(job->options->draft, copy);

	regions->provenance.command = g_strdupv(job->options->program);
	regions->provenance.directory = hs_regions_text(regions, directory);
	regions->provenance.standard_input = hs_regions_text(regions, input);
	hs_regions_keep_environment(regions, environ);
}

int hs_regions_of_markers(const struct hs_regions_options *options)
{
	g_autofree char *input_copy = hs_draft_path(options->draft, HS_INPUT_FILE);
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	__attribute__((cleanup(release_job))) struct job job = {
		.options = options,
		.runs = 2 + options->checks,
		.recording = hs_draft_path(options->draft, HS_SAMPLING_FILE),
		.log = hs_draft_path(options->draft, HS_RERUN_LOG),
		.input = hs_input_replay_new(input_copy),
		.counting.progress = show_progress,
	};
	struct hs_err err;

	if (hs_input_replay_copies(job.input) &&
	    hs_draft_check(options->draft, HS_INPUT_FILE, &err))
		return hs_report_failure(&err);
	if (sampling_run(&job, &err) || choose_counters(&job, &err) || counted_run(&job, &err) ||
	    (options->checks && checking_run(&job, regions, &err)) ||
	    hs_counting_regions(&job.counting, &options->selection, regions, &err))
		return hs_report_failure(&err);
	describe_command(&job, regions);
	g_clear_pointer(&job.input, hs_input_replay_free); /* removes an empty copy */
	hs_regions_describe_by_phases(job.aggregator, job.recording, regions);
	if ((options->selection.interval && !options->selection.interval_is_time) ||
	    (options->selection.warmup && !options->selection.warmup_is_time))
		hs_regions_note(regions,
				"a length without a unit was taken as nanoseconds of CPU time");
	return hs_regions_deliver(regions, options);
}
