#include "cli/live.h"

#include "capture/capture.h"
#include "cli/units.h"
#include "topdown/steering.h"

#define MAX_FREQUENCY 1000000

enum {
	KEY_CGROUP = 0x1000,
	KEY_SOURCE,
	KEY_USER,
	KEY_KERNEL,
	KEY_MEMORY,
	KEY_EVIDENCE,
	KEY_DURATION,
	KEY_RING_SIZE
};

static const struct argp_option live_options[] = {
	{ NULL, 0, NULL, 0, "TARGET is one of these, or '-- COMMAND':", 10 },
	{ "all", 'a', NULL, 0, "Every CPU; with '-- COMMAND', for as long as that runs", 0 },
	{ "pid", 'p', "PID,...", 0, "Processes, with all their threads and descendants", 0 },
	{ "tid", 't', "TID,...", 0, "These threads only", 0 },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "A cgroup and those below it", 0 },
	{ NULL, 0, NULL, 0, "Sampling:", 11 },
	{ "source", KEY_SOURCE, "NAME", 0, "kmod, bpf or perf (default: the first that works)", 0 },
	{ "event", 'e', "EVENT", 0,
	  "What to sample (default: the best evidence there is): instructions, cycles, ref-cycles, "
	  "branches, branch-misses, cache-references, cache-misses, cpu-clock or task-clock; a raw "
	  "code, as in r20c4; or a PMU's names and fields, as in cpu/event=0xc4,umask=0x20/. Add "
	  ":u or :k for one mode, :p to :ppp for a precise level, or :P for the best",
	  0 },
	{ "evidence", KEY_EVIDENCE, "KIND", 0,
	  "Use nothing better than branches, precise, instructions, cycles or timer", 0 },
	{ "memory", KEY_MEMORY, NULL, 0,
	  "Also sample loads, with their address, latency and data source", 0 },
	{ "frequency", 'F', "HZ", 0, "Samples per second of CPU time (default: 997)", 0 },
	{ "period", 'c', "COUNT", 0, "Events, or timer nanoseconds, between samples", 0 },
	{ "user", KEY_USER, NULL, 0, "Sample user mode only", 0 },
	{ "kernel", KEY_KERNEL, NULL, 0, "Sample the kernel only", 0 },
	{ "duration", KEY_DURATION, "SECONDS", 0,
	  "Stop after this long, such as 30 or 5m, ending COMMAND", 0 },
	{ "ring-size", KEY_RING_SIZE, "BYTES", 0, "Of each CPU's ring: a power of two, 4Ki to 64Mi",
	  0 },
	{},
};

static void set_kind(struct argp_state *state, struct hs_target *target, enum hs_target_kind kind)
{
	if (target->kind)
		hs_usage_error(state, "give only one of -a, -p, -t and --cgroup");
	target->kind = kind;
}

/* Blanks separate too, as in the output of pgrep and pidof. The list lasts as long as we do. */
static void add_ids(struct argp_state *state, const char *option, const char *text,
		    struct hs_target *target, enum hs_target_kind kind)
{
	static GArray *ids;
	g_auto(GStrv) items = g_strsplit_set(text, ", \t\r\n", 0);

	if (target->kind != kind)
		set_kind(state, target, kind);
	ids = g_array_set_size(ids ?: g_array_new(FALSE, FALSE, sizeof(int)), target->id_count);
	for (char **item = items; *item; item++)
		if (**item)
			g_array_append_vals(
				ids, &(int){ hs_parse_count(state, option, *item, 1, INT32_MAX) },
				1);
	if (ids->len == target->id_count)
		hs_usage_error(state, "%s takes ids, such as 4242,4250, not '%s'", option, text);
	target->ids = (const int *)ids->data;
	target->id_count = ids->len;
}

static const char *parse_source(struct argp_state *state, const char *text)
{
	for (size_t i = 0; hs_capture_source_name(i); i++)
		if (!g_ascii_strcasecmp(text, hs_capture_source_name(i)))
			return hs_capture_source_name(i);
	hs_usage_error(state, "--source takes kmod, bpf or perf, not '%s'", text);
}

static enum hs_evidence parse_evidence(struct argp_state *state, const char *text)
{
	for (enum hs_evidence evidence = 0; evidence <= HS_EVIDENCE_TIMER; evidence++)
		if (!g_ascii_strcasecmp(text, hs_evidence_name(evidence)))
			return evidence;
	hs_usage_error(
		state,
		"--evidence takes branches, precise, instructions, cycles or timer, not '%s'",
		text);
}

static u32 parse_ring_size(struct argp_state *state, const char *text)
{
	u32 size = hs_parse_bytes(state, "--ring-size", text, getpagesize(), HWSAMP_MAX_RING_BYTES);

	if (size & (size - 1))
		hs_usage_error(state, "--ring-size takes a power of two, such as 256Ki, not '%s'",
			       text);
	return size;
}

static void check_options(struct argp_state *state, struct hs_capture_config *config)
{
	if (config->frequency && config->period)
		hs_usage_error(state, "give -F or -c, not both");
	if (config->only_user && config->only_kernel)
		hs_usage_error(state,
			       "give --user or --kernel, not both; the default is both modes");
	if (!config->target.kind && config->target.program)
		config->target.kind = HS_TARGET_COMMAND;
}

void hs_live_refuse_sampling(struct argp_state *state, const struct hs_live_options *options)
{
	const struct hs_capture_config *config = &options->config;

	if (config->source || config->event || config->best_evidence || config->memory ||
	    config->frequency || config->period || config->only_user || config->only_kernel ||
	    config->ring_bytes || config->stack_bytes || options->duration_s)
		hs_usage_error(state, "only a target is sampled: leave out the sampling options");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_live_options *options = state->input;
	struct hs_capture_config *config = &options->config;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options;
		return 0;
	case 'a':
		set_kind(state, &config->target, HS_TARGET_ALL);
		return 0;
	case 'p':
		add_ids(state, "-p", text, &config->target, HS_TARGET_PID);
		return 0;
	case 't':
		add_ids(state, "-t", text, &config->target, HS_TARGET_THREAD);
		return 0;
	case KEY_CGROUP:
		set_kind(state, &config->target, HS_TARGET_CGROUP);
		config->target.cgroup = text;
		return 0;
	case KEY_SOURCE:
		config->source = parse_source(state, text);
		return 0;
	case 'e':
		if (config->event)
			hs_usage_error(state, "give -e only once: one event is sampled in a run");
		config->event = text;
		return 0;
	case 'F':
		config->frequency = hs_parse_count(state, "-F", text, 1, MAX_FREQUENCY);
		return 0;
	case 'c':
		config->period = hs_parse_count(state, "-c", text, 1, INT64_MAX);
		return 0;
	case KEY_USER:
		config->only_user = true;
		return 0;
	case KEY_KERNEL:
		config->only_kernel = true;
		return 0;
	case KEY_MEMORY:
		config->memory = true;
		return 0;
	case KEY_EVIDENCE:
		config->best_evidence = parse_evidence(state, text);
		return 0;
	case KEY_DURATION:
		options->duration_s = hs_parse_seconds(state, "--duration", text, 0.001);
		return 0;
	case KEY_RING_SIZE:
		config->ring_bytes = parse_ring_size(state, text);
		return 0;
	case ARGP_KEY_END:
		check_options(state, config);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp hs_live_argp = {
	.options = live_options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &hs_top_down_argp, 0, "Top-down analysis:", 12 },
						 {} },
};

int hs_live_open(const struct hs_live_options *options,
		 const struct hs_aggregator_options *analysis, struct hs_aggregator **out,
		 struct hs_err *err)
{
	struct hs_tma_request request = options->top_down;
	struct hs_capture *capture;
	int ret = hs_capture_open(&options->config, &capture, err);

	if (ret)
		return ret;
	const GArray *warnings = hs_capture_warnings(capture);

	for (u32 i = 0; i < warnings->len; i++)
		hs_report_warning(&g_array_index(warnings, struct hs_err, i));
	request.only_user = options->config.only_user;
	request.only_kernel = options->config.only_kernel;
	request.accepts_ipc = options->top_down_need != HS_TOP_DOWN_NEEDED;
	ret = hs_top_down_of_capture(capture,
				     options->top_down_need == HS_TOP_DOWN_OFF ? NULL : &request,
				     analysis, out, err);
	if (!ret || options->top_down_need == HS_TOP_DOWN_NEEDED)
		return ret;
	/* Without a PMU that is no news, unless the user said which model to count for. */
	if (request.choice.tables || request.choice.cpuid)
		hs_report_warning(err);
	return 0;
}

static volatile sig_atomic_t child_pid, stop_is_asked;

/* A program gets the first signal, and is sampled for as long as it takes to end. */
static void on_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	int saved_errno = errno;

	stop_is_asked = !child_pid;
	/* A terminal has already signalled the whole foreground group. */
	if (child_pid && (info->si_code != SI_KERNEL || number == SIGHUP))
		kill(child_pid, number);
	child_pid = 0;
	errno = saved_errno;
}

static void handle_signals(void)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup keeps its meaning */
		sigaction(SIGHUP, &action, NULL);
	/* A write that fails is to be reported, not to kill us. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int hs_live_start(struct hs_aggregator *aggregator, const struct hs_live_options *options,
		  struct hs_err *err)
{
	const struct hs_child *child = hs_capture_child(aggregator->capture);

	child_pid = child ? child->pid : 0;
	handle_signals();
	return hs_aggregator_start(aggregator, options->duration_s * HS_NS_PER_S, &stop_is_asked,
				   err);
}

int hs_live_exit_status(const struct hs_aggregator *aggregator)
{
	struct hs_child *child = hs_capture_child(aggregator->capture);

	child_pid = 0;
	if (!child)
		return HS_EXIT_DONE;
	hs_child_end(child);
	if (hs_child_lives(child))
		hs_say("warning: %s (process %d) has not ended on SIGTERM, and is left running",
		       child->name, child->pid);
	return child->was_ended_by_us && !stop_is_asked ? HS_EXIT_DONE : child->status;
}

void hs_live_end_program(const struct hs_aggregator *aggregator)
{
	int status = hs_live_exit_status(aggregator);

	if (status)
		hs_say("warning: the command ended with status %d", status);
}

int hs_live_measure(struct hs_aggregator *aggregator, const struct hs_live_options *options,
		    const char *activity, struct hs_err *err)
{
	if (!options->config.target.program && !options->duration_s)
		hs_say("%s; Ctrl-C stops", activity);
	int ret = hs_live_start(aggregator, options, err)
			  ?: hs_aggregator_run_until(aggregator, UINT64_MAX, -1, err);

	if (!ret)
		hs_live_end_program(aggregator);
	return ret;
}
