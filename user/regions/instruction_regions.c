#include "regions/instruction_regions.h"

#include "capture/host/machine.h"
#include "regions/counted/sampling_run.h"
#include "regions/sampled/recording_regions.h"

#define USUAL_PERIOD 1000003
#define FASTEST_INSTRUCTIONS_PER_S UINT64_C(20000000000)
#define SAMPLES_PER_INTERVAL 50
#define WITHOUT_COUNTER                                                                            \
	"without one, '--for gem5' and '--for looppoint' count markers instead; or run 'valgrind " \
	"--tool=exp-bbv COMMAND' and give its .bb file to 'hwsamp regions'"

/* Faster sampling would be throttled, which stops the counter. */
static u64 shortest_period(void)
{
	return FASTEST_INSTRUCTIONS_PER_S /
	       CLAMP(hs_kernel_setting("perf_event_max_sample_rate", 100000), 1, 100000);
}

/* Odd, so as not to fall in step with a loop. */
static u64 period_for(const struct hs_selection *selection)
{
	u64 wanted = MIN(selection->interval / SAMPLES_PER_INTERVAL ?: USUAL_PERIOD, USUAL_PERIOD);
	u64 shortest = shortest_period();

	return MAX(wanted, shortest) | 1;
}

static int record(struct hs_sampling_run *run, struct hs_err *err)
{
	g_autofree char *purpose =
		g_strdup_printf("sampling every %" PRIu64 " instructions", run->config.period);
	struct hs_err why;
	int ret = hs_series_run(run->command, purpose, hs_sampling_run, run, &why);

	if (!run->aggregator && (ret == -ENOENT || ret == -EOPNOTSUPP || ret == -ENODEV))
		return hs_fail(err, -ret, WITHOUT_COUNTER, "%s needs an instruction counter: %s",
			       run->command->request->consumer, why.cause);
	if (ret)
		*err = why;
	if (ret == -ECANCELED)
		err->remedy = "if that is as it should be, give its samples to 'hwsamp regions'";
	return ret;
}

static void describe_run(struct hs_regions *regions, char **program)
{
	g_autofree char *directory = g_get_current_dir();
	g_autofree char *input = g_file_read_link("/proc/self/fd/0", NULL);
	struct hs_provenance *run = &regions->provenance;

	run->command = g_strdupv(program);
	run->directory = hs_regions_text(regions, directory);
	if (input && g_file_test(input, G_FILE_TEST_IS_REGULAR))
		run->standard_input = hs_regions_text(regions, input);
	hs_regions_keep_environment(regions, environ);
}

static int check_lengths(const struct hs_selection *selection, struct hs_err *err)
{
	if (selection->interval_is_time || selection->warmup_is_time)
		return hs_fail(err, EINVAL, "give --interval and --warmup as counts, such as 10M",
			       "this consumer counts instructions, not time");
	if (selection->interval && selection->interval < shortest_period())
		return hs_fail(
			err, EINVAL,
			"give a longer --interval, or raise kernel.perf_event_max_sample_rate",
			"this kernel allows a sample only every %" PRIu64 " instructions",
			shortest_period());
	return 0;
}

int hs_regions_by_instructions(struct hs_run_series *command, struct hs_regions **regions,
			       struct hs_err *err)
{
	const struct hs_regions_request *request = command->request;
	hs_auto_sampling_run struct hs_sampling_run run = {
		.command = command,
		.config = { .event = "instructions",
			    .period = period_for(&request->selection),
			    .only_user = true },
	};
	struct hs_regions *chosen;
	u32 programs = 0;
	int ret = check_lengths(&request->selection, err) ?: record(&run, err) ?:
		  hs_regions_of_recording(command->recording, NULL, request, &chosen, &programs, err);

	if (ret)
		return ret;
	hs_regions_free(*regions);
	*regions = chosen;
	chosen->provenance.input = hs_regions_text(chosen, command->recording);
	if (chosen->provenance.pid == run.pid && programs == 1)
		describe_run(chosen, request->program);
	else
		hs_regions_note(
			chosen,
			"the counts begin where %s starts %s: give a simulator that program itself",
			*request->program, chosen->provenance.comm);
	return 0;
}
