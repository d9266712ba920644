#include "capture/pmu/sampling.h"

#include "capture/host/cpus.h"
#include "capture/host/machine.h"
#include "capture/pmu/trial.h"

#define TO_SAMPLE_KERNEL "run as root, or 'sudo sysctl kernel.perf_event_paranoid=1'"
#define MOST_PRECISE 3
#define FAST_CORE_EVENTS_PER_S UINT64_C(10000000000) /* 4 GHz at an IPC of 2.5 */
#define LEAST_RING_BYTES (256 << 10)
#define MOST_DEFAULT_RING_BYTES (4 << 20)
#define USUAL_CALL_STACK_BYTES (24 << 10)
#define MOST_CALL_STACK_RING_BYTES (32 << 20)
#define ALL_CALL_STACK_RINGS_BYTES (512 << 20)
#define FULL_STACK_BYTES (32 * sizeof(struct hwsamp_branch))

struct chooser {
	struct hs_capture_config config;
	const struct hs_hardware *hardware;
	u32 core_count; /* the cores are the first of the sampling's PMUs */
	const struct hs_pmu *ibs;
	struct hs_sampling *sampling;
	GArray *warnings;
};

/* An event, and the range of precise levels that would do. */
struct wish {
	struct hs_event_name name;
	u32 least_precise, most_precise;
	bool branches, memory, auxiliary;
};

static const struct {
	const char *event;
	bool branches;
	u32 least_precise, most_precise;
} rungs[] = {
	[HS_EVIDENCE_BRANCHES] = { "instructions", true, 0, MOST_PRECISE },
	[HS_EVIDENCE_PRECISE] = { "instructions", false, 1, MOST_PRECISE },
	[HS_EVIDENCE_INSTRUCTIONS] = { .event = "instructions" },
	[HS_EVIDENCE_CYCLES] = { .event = "cycles" },
	[HS_EVIDENCE_TIMER] = { .event = "cpu-clock" },
};

static bool is_per_task(const struct hs_capture_config *config)
{
	enum hs_target_kind kind = config->target.kind;

	return kind == HS_TARGET_PID || kind == HS_TARGET_THREAD || kind == HS_TARGET_COMMAND;
}

static int try_settings(const struct chooser *chooser, const struct wish *wish,
			const struct hs_pmu *pmu, const struct hs_event_settings *settings,
			struct hs_err *err)
{
	struct hs_sampled_event *event = &chooser->sampling->events[chooser->sampling->count];
	int ret = hs_sampled_event_build(&wish->name, pmu, settings, event, err);

	if (ret)
		return ret;
	event->stream.index = chooser->sampling->count;
	event->stream.flags |=
		(is_per_task(&chooser->config) ? HS_STREAM_PER_TASK : 0) |
		(wish->auxiliary ? HS_STREAM_AUXILIARY : 0) |
		(chooser->config.stack_bytes && !wish->auxiliary ? HS_STREAM_STACKS : 0);
	return chooser->hardware->try_event(event, err);
}

static int try_level(const struct chooser *chooser, const struct wish *wish,
		     const struct hs_pmu *pmu, u32 level, struct hs_err *err)
{
	const struct hs_capture_config *config = &chooser->config;
	struct hs_event_settings settings = { .period = config->period,
					      .frequency = config->frequency,
					      .user = !config->only_kernel,
					      .kernel = !config->only_user,
					      .branches = wish->branches,
					      .memory = wish->memory,
					      .precise_ip = level };
	int ret = try_settings(chooser, wish, pmu, &settings, err);

	/* Zen 4 without amd_lbr_pmc_freeze. The handler adds nothing to a record of user branches.
	 */
	if (ret == -ESTALE && settings.user) {
		settings.only_user_branches = true;
		return try_settings(chooser, wish, pmu, &settings, err);
	}
	if (ret != -EACCES || !settings.kernel)
		return ret;
	settings.user = true;
	settings.kernel = false;
	ret = try_settings(chooser, wish, pmu, &settings, err);
	if (!ret && config->only_kernel)
		return hs_fail(err, EACCES, TO_SAMPLE_KERNEL,
			       "this user may not sample the kernel");
	return ret;
}

/* The kernel never steps down itself, and Arm's driver accepts levels that it then ignores. */
static int add_on_pmu(struct chooser *chooser, const struct wish *wish, const struct hs_pmu *pmu,
		      struct hs_err *err)
{
	u32 offered = pmu ? pmu->max_precise : 0;
	u32 level = hs_pmu_is_ibs(pmu) ? wish->least_precise : MIN(wish->most_precise, offered);
	int ret;

	if (chooser->sampling->count == HS_MAX_SAMPLED_EVENTS)
		return hs_fail(err, E2BIG, "name one kind of core, as in -e cpu_core/instructions/",
			       "more than %d events would be needed", HS_MAX_SAMPLED_EVENTS);
	if (level < wish->least_precise && pmu && !offered)
		return hs_fail(err, EOPNOTSUPP, NULL,
			       "the CPU has no precise sampling of %s, or hides it from this guest",
			       wish->name.base);
	if (level < wish->least_precise)
		return hs_fail(err, EOPNOTSUPP, NULL,
			       "%s has precise level %u at most on this machine", wish->name.base,
			       offered);
	do
		ret = try_level(chooser, wish, pmu, level, err);
	while (ret && level-- > wish->least_precise);
	chooser->sampling->count += !ret;
	return ret;
}

static const struct hs_pmu *keep_pmu(struct chooser *chooser, const char *name)
{
	struct hs_pmu *pmu = hs_pmu_find(chooser->hardware->pmu_directory, name);

	if (pmu)
		g_ptr_array_add(chooser->sampling->pmus, pmu);
	return pmu;
}

static int add_on_named_pmu(struct chooser *chooser, const struct wish *wish, struct hs_err *err)
{
	const struct hs_pmu *pmu = keep_pmu(chooser, wish->name.pmu);

	if (!pmu)
		return hs_fail(err, ENOENT, "ls " HS_PMU_DIRECTORY, "this machine has no PMU %s",
			       wish->name.pmu);
	return add_on_pmu(chooser, wish, pmu, err);
}

static bool is_for_ibs(const struct chooser *chooser, const struct wish *wish)
{
	return chooser->ibs && wish->least_precise && wish->name.form == HS_FORM_GENERIC &&
	       wish->name.code == PERF_COUNT_HW_CPU_CYCLES;
}

/* On every kind of core or on none: otherwise a task's vectors would change as it migrates. */
static int add(struct chooser *chooser, const struct wish *wish, struct hs_err *err)
{
	struct hs_sampling *sampling = chooser->sampling;
	u32 count_before = sampling->count;
	int ret = 0;

	if (wish->name.form == HS_FORM_SOFTWARE)
		return add_on_pmu(chooser, wish, NULL, err);
	if (wish->name.pmu[0])
		return add_on_named_pmu(chooser, wish, err);
	if (is_for_ibs(chooser, wish))
		return add_on_pmu(chooser, wish, chooser->ibs, err);
	if (!chooser->core_count)
		return hs_fail(err, ENOENT,
			       "in a virtual machine, enable the virtual PMU; or use -e cpu-clock",
			       "this machine has no hardware counters, so it cannot sample %s",
			       wish->name.base);
	for (u32 i = 0; !ret && i < chooser->core_count; i++)
		ret = add_on_pmu(chooser, wish, sampling->pmus->pdata[i], err);
	if (ret)
		sampling->count = count_before;
	return ret;
}

static int add_best(struct chooser *chooser, struct hs_err *err)
{
	for (u32 rung = chooser->config.best_evidence;; rung++) {
		struct wish wish = { .branches = rungs[rung].branches,
				     .least_precise = rungs[rung].least_precise,
				     .most_precise = rungs[rung].most_precise };
		int ret = hs_event_name_parse(rungs[rung].event, &wish.name, err);

		if (chooser->config.stack_bytes && rung == HS_EVIDENCE_PRECISE &&
		    chooser->core_count)
			ret = hs_fail(
				err, EOPNOTSUPP, NULL,
				"a precise sample is of an earlier moment than its call stack");
		if (chooser->config.stack_bytes)
			wish.most_precise = wish.least_precise;
		ret = ret ?: add(chooser, &wish, err);
		chooser->sampling->evidence = rung;
		if (!ret || rung == HS_EVIDENCE_TIMER)
			return ret;
		chooser->sampling->shortfalls[rung] = g_intern_string(err->cause);
	}
}

static enum hs_evidence evidence_of(const struct hs_stream *stream)
{
	if (stream->unit == HS_UNIT_NANOSECONDS)
		return HS_EVIDENCE_TIMER;
	if (stream->branch_sample_type)
		return HS_EVIDENCE_BRANCHES;
	if (stream->unit != HS_UNIT_INSTRUCTIONS)
		return HS_EVIDENCE_CYCLES;
	return stream->precise_ip ? HS_EVIDENCE_PRECISE : HS_EVIDENCE_INSTRUCTIONS;
}

/* Trades the events for ones with branch stacks, where those say how often code ran. */
static void add_branch_stacks(struct chooser *chooser, struct wish *wish)
{
	struct hs_sampling *sampling = chooser->sampling;
	const struct hs_sampling plain = *sampling;
	u64 unit = plain.events[0].stream.unit;
	struct hs_err why_not;

	if (unit != HS_UNIT_INSTRUCTIONS && unit != HS_UNIT_BRANCHES &&
	    unit != HS_UNIT_TAKEN_BRANCHES)
		return;
	wish->branches = true;
	sampling->count = 0;
	if (add(chooser, wish, &why_not)) {
		*sampling = plain;
		sampling->shortfalls[HS_EVIDENCE_BRANCHES] = g_intern_string(why_not.cause);
	}
}

static void warn_of_unserved_cpus(struct chooser *chooser, const struct hs_pmu *used)
{
	for (u32 i = 0; used && used->cpus && i < chooser->core_count; i++) {
		const struct hs_pmu *core = chooser->sampling->pmus->pdata[i];

		if (core->type != used->type)
			hs_warn(chooser->warnings, "name the event without a PMU",
				"CPUs %s (%s) are not sampled", core->cpus, core->name);
	}
}

static int add_named(struct chooser *chooser, struct hs_err *err)
{
	struct hs_capture_config *config = &chooser->config;
	const struct hs_sampled_event *first = &chooser->sampling->events[0];
	struct wish wish = {};
	int ret = hs_event_name_parse(config->event, &wish.name, err);

	if (ret)
		return ret;
	if (wish.name.user || wish.name.kernel) {
		config->only_user = !wish.name.kernel;
		config->only_kernel = !wish.name.user;
	}
	wish.memory = g_str_has_prefix(wish.name.base, "mem-") || !strcmp(wish.name.pmu, "ibs_op");
	wish.least_precise = MAX(wish.name.precise_ip, wish.memory);
	wish.most_precise =
		wish.name.most_precise || wish.memory ? MOST_PRECISE : wish.least_precise;
	ret = add(chooser, &wish, err);
	if (ret)
		return ret;
	if (config->best_evidence == HS_EVIDENCE_BRANCHES)
		add_branch_stacks(chooser, &wish);
	chooser->sampling->evidence = evidence_of(&first->stream);
	if (chooser->sampling->evidence == HS_EVIDENCE_CYCLES &&
	    first->stream.unit != HS_UNIT_CYCLES)
		hs_warn(chooser->warnings, NULL,
			"code is weighed by %s, not by instructions or time", first->stream.name);
	if (wish.name.pmu[0])
		warn_of_unserved_cpus(chooser, first->pmu);
	return 0;
}

static int add_loads(struct chooser *chooser, struct hs_err *err)
{
	struct wish wish = {
		.least_precise = 1, .most_precise = MOST_PRECISE, .memory = true, .auxiliary = true
	};
	struct hs_err why;
	int ret = hs_event_name_parse(chooser->ibs ? "ibs_op/cnt_ctl=1/" : "mem-loads", &wish.name,
				      &why);

	ret = ret ?: add(chooser, &wish, &why);
	if (!ret)
		return 0;
	return hs_fail(err, -ret,
		       chooser->ibs ? why.remedy
				    : "leave out --memory: it needs Intel's PEBS or AMD's IBS",
		       "no addresses or latencies of loads: %s", why.cause);
}

static void limit_frequency(struct chooser *chooser)
{
	struct hs_capture_config *config = &chooser->config;
	u64 most = chooser->hardware->max_frequency;

	if (config->frequency > most)
		hs_warn(chooser->warnings,
			"raise it with 'sudo sysctl kernel.perf_event_max_sample_rate=N'",
			"sampling at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
			most);
	config->frequency = MIN(config->frequency ?: HS_DEFAULT_FREQUENCY, most);
}

static void warn_of_timer_period(struct chooser *chooser)
{
	const struct hs_stream *stream = &chooser->sampling->events[0].stream;
	u64 asked = chooser->config.period;

	if (stream->unit == HS_UNIT_NANOSECONDS && asked && asked < stream->period)
		hs_warn(chooser->warnings, "for a timer, -c is in nanoseconds; -F gives a rate",
			"sampling every %" PRIu64 " ns, which is the timer's shortest period",
			stream->period);
}

static void warn_of_hidden_kernel(struct chooser *chooser)
{
	if (is_per_task(&chooser->config) && !chooser->config.only_user &&
	    !(chooser->sampling->events[0].stream.flags & HS_STREAM_KERNEL))
		hs_warn(chooser->warnings, TO_SAMPLE_KERNEL "; or give --user",
			"sampling user mode only: this user may not sample the kernel");
}

int hs_sampling_choose_on(const struct hs_hardware *hardware,
			  const struct hs_capture_config *config, struct hs_sampling *sampling,
			  GArray *warnings, struct hs_err *err)
{
	*sampling = (struct hs_sampling){ .stack_bytes = config->stack_bytes,
					  .pmus = hs_pmu_list_cores(hardware->pmu_directory) };
	struct chooser chooser = {
		*config, hardware, sampling->pmus->len, NULL, sampling, warnings
	};

	chooser.ibs = keep_pmu(&chooser, "ibs_op");
	limit_frequency(&chooser);
	int ret = config->event ? add_named(&chooser, err) : add_best(&chooser, err);

	if (ret)
		return ret;
	warn_of_timer_period(&chooser);
	warn_of_hidden_kernel(&chooser);
	if (!config->memory || sampling->events[0].stream.flags & HS_STREAM_MEMORY)
		return 0;
	return add_loads(&chooser, err);
}

int hs_sampling_choose(const struct hs_capture_config *config, struct hs_sampling *sampling,
		       GArray *warnings, struct hs_err *err)
{
	const struct hs_hardware hardware = {
		HS_PMU_DIRECTORY, MAX(hs_kernel_setting("perf_event_max_sample_rate", 100000), 1),
		hs_trial_run
	};

	return hs_sampling_choose_on(&hardware, config, sampling, warnings, err);
}

u64 hs_most_events_per_second(const struct hs_stream *stream)
{
	return stream->unit == HS_UNIT_NANOSECONDS ? HS_NS_PER_S : FAST_CORE_EVENTS_PER_S;
}

size_t hs_sampling_ring_bytes(const struct hs_sampling *sampling)
{
	const struct hs_stream *stream = &sampling->events[0].stream;
	u64 rate = stream->frequency ?: hs_most_events_per_second(stream) / MAX(stream->period, 1);
	u64 wanted = rate / 2 *
		     (sizeof(struct hwsamp_sample) +
		      (stream->branch_sample_type ? FULL_STACK_BYTES : 0));
	u64 most = MOST_DEFAULT_RING_BYTES;

	if (sampling->stack_bytes) {
		g_autoptr(GArray) cpus = hs_cpus_read("possible");

		wanted += MAX(rate, HS_DEFAULT_FREQUENCY) / 2 * USUAL_CALL_STACK_BYTES;
		most = CLAMP(ALL_CALL_STACK_RINGS_BYTES / MAX(cpus->len, 1), most / 2,
			     MOST_CALL_STACK_RING_BYTES);
	}
	return 1UL << g_bit_storage(CLAMP(wanted, LEAST_RING_BYTES, most) - 1);
}

void hs_sampling_release(struct hs_sampling *sampling)
{
	g_clear_pointer(&sampling->pmus, g_ptr_array_unref);
}
