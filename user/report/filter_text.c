#include "report/filter_text.h"

static void add_numbers(GString *text, const char *option, const GArray *ranges)
{
	for (u32 i = 0; ranges && i < ranges->len; i++) {
		const struct hs_number_range *range =
			&g_array_index(ranges, struct hs_number_range, i);

		g_string_append_printf(text, "%s%" PRIu64, i ? "," : option, range->first);
		if (range->last != range->first)
			g_string_append_printf(text, "-%" PRIu64, range->last);
	}
}

static void add_names(GString *text, const char *option, const GPtrArray *names)
{
	for (u32 i = 0; names && i < names->len; i++)
		g_string_append(g_string_append(text, option), names->pdata[i]);
}

static void add_moment(GString *text, struct hs_moment moment)
{
	if (moment.is_set)
		g_string_append_printf(text, "%s%.15g", moment.is_absolute ? "@" : "",
				       (double)moment.ns / HS_NS_PER_S);
}

char *hs_filter_text(const struct hs_filter *filter)
{
	GString *text = g_string_new(NULL);

	if (filter->from.is_set || filter->until.is_set) {
		add_moment(g_string_append(text, " --time "), filter->from);
		add_moment(g_string_append_c(text, '-'), filter->until);
	}
	add_numbers(text, " --workload ", filter->workloads);
	add_numbers(text, " --pid ", filter->pids);
	add_numbers(text, " --task ", filter->task_ids);
	add_numbers(text, " --cpu ", filter->cpus);
	add_names(text, " --comm ", filter->comms);
	add_names(text, " --cgroup ", filter->cgroups);
	add_names(text, " --container ", filter->containers);
	return g_strchug(g_string_free(text, FALSE));
}
