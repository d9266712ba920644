#include "cli/top.h"

#include <math.h>

#include "cli/filter.h"
#include "cli/recording.h"

#define LEAST_INTERVAL_S 0.01
#define MOST_INTERVAL_S 86400

enum {
	KEY_JSON = 0x100,
	KEY_SORT,
	KEY_FILTER,
	KEY_PROCESSES,
	KEY_ASCII,
	KEY_NO_MOUSE,
};

static const struct argp_option top_options[] = {
	{ "delay", 'd', "SECONDS", 0, "Between updates (default: 1)", 0 },
	{ "iterations", 'n', "COUNT", 0, "Stop after this many updates, ending COMMAND", 0 },
	{ "batch", 'b', NULL, 0, "Print each update as text; the default without a terminal", 0 },
	{ "json", KEY_JSON, NULL, 0,
	  "Print each update as a line of JSON. COMMAND's output goes to stderr", 0 },
	{ "sort", KEY_SORT, "KEY", 0,
	  "cpu (the default), samples, id, name, ipc, retiring, speculation, frontend or backend",
	  0 },
	{ "filter", KEY_FILTER, "TEXT", 0,
	  "Show tasks with TEXT in their name or cgroup, or as their id. 'a|b' is either", 0 },
	{ "processes", KEY_PROCESSES, NULL, 0, "A row for each process, not for each thread", 0 },
	{ NULL, 0, NULL, 0, "On the screen, where ? lists the keys:", 2 },
	{ "output", 'o', "FILE", 0,
	  "Where the key e saves (default: top-1.hws, top-2.hws and so on)", 0 },
	{ "no-color", 'C', NULL, 0, "Use no colours, as with NO_COLOR set", 0 },
	{ "ascii", KEY_ASCII, NULL, 0, "Use only ASCII, as in a locale without UTF-8", 0 },
	{ "no-mouse", KEY_NO_MOUSE, NULL, 0, "Leave the mouse to the terminal", 0 },
	{},
};

static enum hs_sort_key parse_sort_key(struct argp_state *state, const char *text)
{
	for (int key = 0; key < HS_SORT_KEYS; key++)
		if (!g_ascii_strcasecmp(text, hs_sort_key_names[key]))
			return key;
	hs_usage_error(
		state,
		"--sort takes cpu, samples, id, name, ipc, retiring, speculation, frontend or backend, not '%s'",
		text);
}

static void check_options(struct argp_state *state, struct hs_top_options *options)
{
	struct hs_capture_config *config = &options->live.config;

	if (options->path) {
		hs_filter_take_cgroup(state, &config->target, &options->analysis.filter);
		options->analysis.filter.event = g_steal_pointer(&config->event);
	}
	if (options->path && config->target.kind)
		hs_usage_error(state, "give a target or a recording, not both");
	if (options->path)
		hs_live_refuse_sampling(state, &options->live);
	if (!options->path && !config->target.kind)
		config->target.kind = HS_TARGET_ALL;
	config->target.setup = options->is_json ? &hs_output_to_stderr : NULL;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_top_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->live;
		state->child_inputs[1] = &options->analysis.filter;
		state->child_inputs[2] = &options->analysis.symfs;
		state->child_inputs[3] = &options->live;
		return 0;
	case 'd':
		options->interval_ns = llround(
			hs_parse_real(state, "-d", text, LEAST_INTERVAL_S, MOST_INTERVAL_S) *
			HS_NS_PER_S);
		return 0;
	case 'n':
		options->updates = hs_parse_count(state, "-n", text, 1, INT64_MAX);
		return 0;
	case KEY_JSON:
		options->is_json = options->is_batch = true;
		return 0;
	case 'b':
		options->is_batch = true;
		return 0;
	case KEY_SORT:
		options->query.sort = parse_sort_key(state, text);
		return 0;
	case KEY_FILTER:
		options->query.filter = text;
		return 0;
	case KEY_PROCESSES:
		options->query.by_process = true;
		return 0;
	case 'o':
		if (!strcmp(text, "-"))
			hs_usage_error(state, "-o takes a file: the screen is on standard output");
		options->output = text;
		return 0;
	case 'C':
		options->look.no_colour = true;
		return 0;
	case KEY_ASCII:
		options->look.only_ascii = true;
		return 0;
	case KEY_NO_MOUSE:
		options->look.no_mouse = true;
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_file_or_program(state, text, &options->path);
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp top_argp = {
	.options = top_options,
	.parser = parse_option,
	.args_doc = "[TARGET]\nFILE",
	.doc = "Watch tasks, their phases, what limits them and their hot code: live, or replayed from a recording or perf.data. With no target, every CPU is sampled.\v"
	       "Examples:\n"
	       "  sudo hwsamp top\n"
	       "  hwsamp top -- xz -k big.tar\n"
	       "  hwsamp top host.hws\n"
	       "  hwsamp top host.hws --cgroup /system.slice\n"
	       "  hwsamp top perf.data --event cache-misses\n"
	       "  hwsamp top -p 4242 --json -d 5 | jq -c '.tasks[] | [.tid, .phase, .ipc]'",
	.children = (const struct argp_child[]){ { .argp = &hs_live_argp },
						 { .argp = &hs_place_filter_argp },
						 { .argp = &hs_symfs_argp },
						 { .argp = &hs_stacks_argp },
						 {} },
};

static int run(const struct hs_invocation *invocation)
{
	struct hs_top_options options = {
		.live.config.target.program = invocation->program,
		.analysis = { .finds_phases = true, .history_ns = HS_MONITOR_HISTORY_NS },
		.interval_ns = HS_NS_PER_S,
	};

	hs_parse_arguments(&top_argp, invocation, &options);
	return options.is_batch || !hs_terminal_is_usable() ? hs_top_batch(&options)
							    : hs_top_screen(&options);
}

const struct hs_command hs_top_command = {
	.name = "top",
	.summary = "Watch phases, bottlenecks and hot code, live or from a recording",
	.takes_program = true,
	.run = run,
};
