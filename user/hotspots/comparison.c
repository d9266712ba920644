#include "hotspots/comparison.h"

#include <math.h>

#include "hotspots/counterparts.h"
#include "hotspots/stalls.h"
#include "profile/main_event.h"

/* For events that depend on how fast the machine is; counts of instructions do not. */
#define MOST_DRIFT 0.35
#define TIMING_NOISE 0.12
#define KERNEL_NOISE_PART 0.25 /* of the noise, but as a share of the whole run */
#define LEAST_NOISE 0.01
#define MODES (HS_STREAM_USER | HS_STREAM_KERNEL)

/* Rows come run by run, so a run's cost is whole when the next one begins. */
struct row {
	struct hs_function_change function;
	const struct hs_site *sites[HS_SIDES]; /* one in its code */
	u64 run;
	double run_cost;
};

struct hs_groups *hs_comparison_groups(void)
{
	return hs_groups_new(&(struct hs_grouping){ { HS_GROUP_WORKLOAD, HS_GROUP_FUNCTION }, 2 });
}

/* A mix of one target's runs is that many; any other recording is one. */
static u32 count_runs(const struct hs_profile *profile)
{
	g_autoptr(GList) workloads = g_hash_table_get_values(profile->workloads);
	const char *target = NULL;
	u32 runs = 0;

	hs_for_each_linked(const struct hs_workload, workload, workloads) {
		const char *own = hs_workload_session(workload)->target;

		if (!workload->is_in_shares || !workload->portion.samples)
			continue;
		if (!*own || (target && strcmp(own, target) != 0))
			return 1;
		target = own;
		runs++;
	}
	return MAX(runs, 1);
}

static u64 sampled_modes(const struct hs_profile *profile)
{
	g_autoptr(GList) workloads = g_hash_table_get_values(profile->workloads);
	u64 modes = 0;

	hs_for_each_linked(const struct hs_workload, workload, workloads)
		for (u32 i = 0; workload->is_in_shares && i < workload->streams->len; i++)
			if (!(hs_workload_stream(workload, i)->flags & HS_STREAM_AUXILIARY))
				modes |= hs_workload_stream(workload, i)->flags & MODES;
	return modes ?: MODES;
}

static int check_events(const struct hs_compared sides[HS_SIDES], struct hs_err *err)
{
	const struct hs_stream *events[HS_SIDES];

	for (int side = 0; side < HS_SIDES; side++) {
		events[side] = sides[side].profile->main_event;
		if (!events[side] || !sides[side].profile->portion.samples)
			return hs_fail(err, ENODATA, "record for longer, or filter less",
				       "%s has no samples to compare", sides[side].path);
	}
	if (hs_streams_count_the_same(events[HS_BEFORE], events[HS_AFTER]))
		return 0;
	return hs_fail(err, EINVAL,
		       "record both with the same -e, or give --event for one that both have",
		       "%s is of %s, but %s is of %s", sides[HS_BEFORE].path,
		       events[HS_BEFORE]->name, sides[HS_AFTER].path, events[HS_AFTER]->name);
}

static void add_warnings(struct hs_comparison *comparison)
{
	const struct hs_profile *before = comparison->sides[HS_BEFORE].profile;
	const struct hs_profile *after = comparison->sides[HS_AFTER].profile;

	if (sampled_modes(before) != sampled_modes(after))
		hs_warn(comparison->warnings, "record both as the same user, or both with --user",
			"the two did not sample the same of user and kernel mode, so code seems to come or go");
	if (comparison->unit <= HS_UNIT_CYCLES &&
	    strcmp(hs_profile_session(before)->cpu_name, hs_profile_session(after)->cpu_name) !=
		    0 &&
	    *hs_profile_session(before)->cpu_name && *hs_profile_session(after)->cpu_name)
		hs_warn(comparison->warnings, NULL, "the two ran on different CPUs: %s and %s",
			hs_profile_session(before)->cpu_name, hs_profile_session(after)->cpu_name);
	for (int side = 0; side < HS_SIDES; side++) {
		const struct hs_profile *profile = comparison->sides[side].profile;

		if (hs_profile_lost(profile) || profile->losses[HS_LOSS_THROTTLED])
			hs_warn(comparison->warnings, "record it again at a lower rate",
				"%s lost samples or was throttled, so its costs are too low",
				comparison->sides[side].path);
	}
}

static void free_row(void *row)
{
	g_free(((struct row *)row)->function.name);
	g_free(row);
}

static struct row *row_of(struct hs_comparison *comparison, GHashTable *rows,
			  const struct hs_counterparts *counterparts, const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);
	g_autofree char *name = hs_stable_function_name(site);
	bool has_start =
		!name && function && hs_counterparts_are_one_build(counterparts, site->image);
	u64 start = has_start ? function->start : 0;
	g_autofree char *key = g_strdup_printf("%s/%d %" PRIx64 " %s",
					       hs_counterpart_key(counterparts, site->image),
					       has_start, start, name ?: "");
	struct row *row = g_hash_table_lookup(rows, key);

	if (row)
		return row;
	row = g_new(struct row, 1);
	*row = (struct row){ .function = { .name = g_steal_pointer(&name), has_start, start } };
	/* The kernel also takes interrupts and finds free pages, on which the program has no say.
	 */
	if (site->is_kernel)
		row->function.change.least = KERNEL_NOISE_PART * comparison->experiment.noise *
					     comparison->totals[HS_BEFORE];
	g_hash_table_insert(rows, g_steal_pointer(&key), row);
	g_ptr_array_add(comparison->functions, row);
	return row;
}

HS_DEFINE_ORDER(by_workload, struct hs_group,
		HS_COMPARE(a->task->key.workload, b->task->key.workload))

static void add_side(struct hs_comparison *comparison, GHashTable *rows,
		     const struct hs_counterparts *counterparts, GArray *groups, enum hs_side side)
{
	u32 runs = comparison->experiment.runs[side];

	g_array_sort(groups, by_workload);
	hs_for_each(const struct hs_group, group, groups) {
		struct row *row = row_of(comparison, rows, counterparts, group->site);
		struct hs_cost *cost = &row->function.change.cost[side];
		u64 run = (u64)side << 32 | (runs > 1 ? group->task->key.workload : 0);
		double so_far = row->run == run ? row->run_cost : 0;

		row->sites[side] = row->sites[side] ?: group->site;
		row->run = run;
		row->run_cost = so_far + group->portion.periods;
		cost->squares += row->run_cost * row->run_cost - so_far * so_far;
		cost->mean += group->portion.periods / runs;
		cost->samples += group->portion.samples;
		row->function.objects[side] =
			row->function.objects[side] ?: group->site->image->key.name;
	}
}

static void add_functions(struct hs_comparison *comparison)
{
	g_autoptr(GArray) before = hs_groups_ranked(comparison->sides[HS_BEFORE].groups);
	g_autoptr(GArray) after = hs_groups_ranked(comparison->sides[HS_AFTER].groups);
	g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	hs_auto(hs_counterparts) struct hs_counterparts *counterparts =
		hs_counterparts_new((GArray *[]){ before, after });

	add_side(comparison, rows, counterparts, before, HS_BEFORE);
	add_side(comparison, rows, counterparts, after, HS_AFTER);
	if (comparison->unit != HS_UNIT_NANOSECONDS && comparison->unit != HS_UNIT_CYCLES)
		return;
	hs_for_each(struct row, row, comparison->functions)
		if (row->sites[HS_BEFORE] && row->sites[HS_AFTER])
			row->function.change.stall_shift =
				hs_stall_shift(row->sites[HS_BEFORE], row->sites[HS_AFTER]);
}

static void design_experiment(struct hs_comparison *comparison, double noise)
{
	struct hs_experiment *experiment = &comparison->experiment;

	for (int side = 0; side < HS_SIDES; side++) {
		const struct hs_profile *profile = comparison->sides[side].profile;

		experiment->runs[side] = count_runs(profile);
		experiment->period[side] = profile->portion.periods / profile->portion.samples;
		comparison->totals[side] = profile->portion.periods / experiment->runs[side];
	}
	bool guesses = comparison->unit <= HS_UNIT_CYCLES && !hs_experiment_is_repeated(experiment);

	experiment->noise = !isnan(noise) ? noise : guesses ? TIMING_NOISE : LEAST_NOISE;
	/* Whoever knows the machine to be quieter expects less drift too. */
	experiment->most_drift = guesses ? MOST_DRIFT * experiment->noise / TIMING_NOISE : 0;
}

HS_DEFINE_ORDER(by_falling_change, struct hs_change *,
		HS_COMPARE(fabs(hs_change_amount(*b)), fabs(hs_change_amount(*a))))

int hs_compare(const struct hs_compared sides[HS_SIDES], double noise, struct hs_comparison **out,
	       struct hs_err *err)
{
	int ret = check_events(sides, err);

	if (ret)
		return ret;
	struct hs_comparison *comparison = *out = g_new(struct hs_comparison, 1);

	*comparison = (struct hs_comparison){
		.sides = { sides[HS_BEFORE], sides[HS_AFTER] },
		.unit = sides[HS_AFTER].profile->main_event->unit,
		.functions = g_ptr_array_new_with_free_func(free_row),
		.warnings = g_array_new(FALSE, FALSE, sizeof(struct hs_err)),
	};
	design_experiment(comparison, noise);
	add_warnings(comparison);
	add_functions(comparison);
	g_ptr_array_sort(comparison->functions, by_falling_change);
	comparison->drift = hs_judge_changes(&comparison->experiment, comparison->functions);
	return 0;
}

void hs_comparison_free(struct hs_comparison *comparison)
{
	if (!comparison)
		return;
	g_ptr_array_unref(comparison->functions);
	g_array_unref(comparison->warnings);
	g_free(comparison);
}
