#include "cli/filter.h"

#include <math.h>

#define FILTER_GROUP 20
#define CGROUP_MOUNT "/sys/fs/cgroup"
#define MAX_SECONDS 1e10

enum {
	KEY_WORKLOAD = 0x2000,
	KEY_TASK,
	KEY_CPU,
	KEY_TIME,
	KEY_CGROUP,
	KEY_CONTAINER,
	KEY_PID,
	KEY_COMM,
	KEY_EVENT
};

static const struct argp_option filter_options[] = {
	{ NULL, 0, NULL, 0,
	  "Use only part of a recording. A LIST is like 0,2-5, and each option may be repeated:",
	  FILTER_GROUP },
	{ "workload", KEY_WORKLOAD, "LIST", 0, "These workloads of a mix", 0 },
	{ "task", KEY_TASK, "LIST", 0, "These threads, as W1.T4242 or by 64-bit id", 0 },
	{ "cpu", KEY_CPU, "LIST", 0, "These CPUs", 0 },
	{ "container", KEY_CONTAINER, "ID", 0, "This container, as 'report' names it", 0 },
	{},
};

static const struct argp_option time_options[] = {
	{ "time", KEY_TIME, "FROM-UNTIL", 0,
	  "Seconds from the start, or with @ as 'view' prints them; either may be left out",
	  FILTER_GROUP },
	{},
};

static const struct argp_option cgroup_options[] = {
	{ "cgroup", KEY_CGROUP, "PATH", 0, "This cgroup and those below it", FILTER_GROUP },
	{},
};

static const struct argp_option process_options[] = {
	{ "pid", KEY_PID, "LIST", 0, "These processes", FILTER_GROUP },
	{ "comm", KEY_COMM, "NAME", 0, "Threads of this name", FILTER_GROUP },
	{},
};

/* Each reader takes what it understands from the front of *@text, or returns false. */
static bool read_number(char **text, u64 most, u64 *number)
{
	if (!g_ascii_isdigit(**text))
		return false;
	errno = 0;
	*number = g_ascii_strtoull(*text, text, g_ascii_strncasecmp(*text, "0x", 2) ? 10 : 16);
	return !errno && *number <= most;
}

static bool read_letter(char **text, char letter)
{
	bool is_there = g_ascii_toupper(**text) == letter;

	*text += is_there;
	return is_there;
}

static bool read_u32(char **text, u64 *number)
{
	return read_number(text, UINT32_MAX, number);
}

static bool read_workload(char **text, u64 *ordinal)
{
	read_letter(text, 'W');
	return read_u32(text, ordinal);
}

static bool read_task(char **text, u64 *id)
{
	u64 ordinal = 0, tid;

	if (g_ascii_isdigit(**text))
		return read_number(text, UINT64_MAX, id);
	if (read_letter(text, 'W') && !(read_u32(text, &ordinal) && read_letter(text, '.')))
		return false;
	if (!read_letter(text, 'T') || !read_u32(text, &tid))
		return false;
	*id = hs_task_id(&(struct hs_task_key){ .workload = ordinal, .tid = tid });
	return true;
}

static void parse_list(struct argp_state *state, const char *usage, char *text,
		       bool (*read_item)(char **, u64 *), GArray **ranges)
{
	char *at = text;
	bool is_good;

	*ranges = *ranges ?: g_array_new(FALSE, FALSE, sizeof(struct hs_number_range));
	do {
		struct hs_number_range range = {};

		at += strspn(at, " ");
		is_good = read_item(&at, &range.first);
		range.last = range.first;
		if (is_good && read_letter(&at, '-'))
			is_good = read_item(&at, &range.last) && range.first <= range.last;
		g_array_append_val(*ranges, range);
	} while (is_good && read_letter(&at, ','));
	if (!is_good || *at)
		hs_usage_error(state, "%s, not '%s'", usage, text);
}

static bool read_moment(char **text, struct hs_moment *moment)
{
	*moment = (struct hs_moment){ .is_absolute = read_letter(text, '@') };
	if (!g_ascii_isdigit(**text) && **text != '.')
		return !moment->is_absolute;
	long double seconds = strtold(*text, text); /* a double would lose nanoseconds */

	if (read_letter(text, 'M')) {
		seconds /= 1000;
		if (!read_letter(text, 'S'))
			return false;
	} else {
		read_letter(text, 'S');
	}
	moment->is_set = seconds <= MAX_SECONDS;
	moment->ns = moment->is_set ? roundl(seconds * HS_NS_PER_S) : 0;
	return moment->is_set;
}

static void parse_time(struct argp_state *state, char *text, struct hs_filter *filter)
{
	struct hs_moment *from = &filter->from, *until = &filter->until;
	char *at = text;

	if (from->is_set || until->is_set)
		hs_usage_error(state, "give --time only once");
	if (!read_moment(&at, from) || !(read_letter(&at, '-') || read_letter(&at, ':')) ||
	    !read_moment(&at, until) || *at)
		hs_usage_error(state, "--time takes seconds, such as 1.5-4, 10- or -2, not '%s'",
			       text);
	if (from->is_absolute && until->is_set)
		until->is_absolute |= until->ns > from->ns; /* "@100-101" */
	if (until->is_set && from->is_absolute >= until->is_absolute && until->ns <= from->ns)
		hs_usage_error(state, "--time %s ends before it begins", text);
}

/* Takes @text. */
static void add_text(struct argp_state *state, const char *option, char *text, GPtrArray **list)
{
	if (!*text)
		hs_usage_error(state, "%s takes a name, and it is empty", option);
	*list = *list ?: g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(*list, text);
}

/* As /proc/PID/cgroup names it, whether that or its directory was given. */
static char *cgroup_name(const char *path)
{
	if (g_str_has_prefix(path, CGROUP_MOUNT "/") || !strcmp(path, CGROUP_MOUNT))
		return g_canonicalize_filename(path + strlen(CGROUP_MOUNT), "/");
	return *path ? g_canonicalize_filename(path, "/") : g_strdup("");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_filter *filter = state->input;

	switch (key) {
	case KEY_WORKLOAD:
		parse_list(state, "--workload takes ordinals, such as 0,2-3", text, read_workload,
			   &filter->workloads);
		return 0;
	case KEY_TASK:
		parse_list(state, "--task takes threads, such as W1.T4242,W0.T17", text, read_task,
			   &filter->task_ids);
		return 0;
	case KEY_CPU:
		parse_list(state, "--cpu takes numbers, such as 0,4-7", text, read_u32,
			   &filter->cpus);
		return 0;
	case KEY_CONTAINER:
		add_text(state, "--container", g_strdup(text), &filter->containers);
		return 0;
	case ARGP_KEY_INIT:
		if (state->child_inputs)
			state->child_inputs[0] = filter;
		return 0;
	case KEY_TIME:
		parse_time(state, text, filter);
		return 0;
	case KEY_CGROUP:
		add_text(state, "--cgroup", cgroup_name(text), &filter->cgroups);
		return 0;
	case KEY_PID:
		parse_list(state, "--pid takes numbers, such as 4242,4300-4310", text, read_u32,
			   &filter->pids);
		return 0;
	case KEY_COMM:
		add_text(state, "--comm", g_strdup(text), &filter->comms);
		return 0;
	case KEY_EVENT:
		if (!*text)
			hs_usage_error(state, "--event takes a name, and it is empty");
		if (filter->event)
			hs_usage_error(
				state,
				"give --event only once: different events cannot be added up");
		filter->event = text;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void hs_filter_take_cgroup(struct argp_state *state, struct hs_target *target,
			   struct hs_filter *filter)
{
	if (target->kind != HS_TARGET_CGROUP || target->program)
		return;
	add_text(state, "--cgroup", cgroup_name(target->cgroup), &filter->cgroups);
	target->kind = HS_TARGET_NONE;
}

const struct argp hs_event_filter_argp = {
	.options = (const struct argp_option[]){ { "event", KEY_EVENT, "NAME", 0,
						   "The samples of this event, such as page-faults",
						   FILTER_GROUP },
						 {} },
	.parser = parse_option,
};

const struct argp hs_place_filter_argp = { .options = filter_options, .parser = parse_option };

const struct argp hs_part_filter_argp = {
	.options = time_options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_place_filter_argp }, {} },
};

const struct argp hs_filter_argp = {
	.options = cgroup_options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_part_filter_argp }, {} },
};

const struct argp hs_process_filter_argp = {
	.options = process_options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_filter_argp }, {} },
};
