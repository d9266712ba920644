#include "tma/import.h"

#include <math.h>

#include "tma/cpuid.h"
#include "tma/event_match.h"

/* Intervals are never quite as long as was asked for. */
#define INTERVAL_SLACK 0.9
/* TSC ticks that were counted for a time this close to the duration are one CPU's. */
#define TSC_TIME_TOLERANCE 0.05

struct sum {
	double value, measured, enabled_ns;
	double weight; /* rows within a cell; then the weight of the cells that counted it */
	u64 cells;
};

/* One unit's sums. A cell is one place in one interval. */
struct totals {
	const struct hs_tma_unit *unit;
	int unit_index;
	const struct hs_tma_matches *matches;
	struct sum (*cell)[HS_TMA_PARTS], *all; /* by the unit's numbers */
	double weight;
};

static void add_to_cell(struct totals *totals, const struct hs_perf_stat_row *row)
{
	for (const struct hs_tma_match *match = totals->matches->of_event[row->event]; match;
	     match = match->next) {
		if (match->unit != totals->unit_index || isnan(row->value))
			continue;
		struct sum *sum = &totals->cell[match->event->index][match->part];

		sum->value += row->value;
		sum->measured += row->measured;
		sum->enabled_ns += row->running_ns / row->measured;
		sum->weight++;
	}
}

/* Where an event was counted only as :u and as :k, it is their sum. */
static void join_parts(struct sum parts[HS_TMA_PARTS])
{
	struct sum *user = &parts[HS_TMA_USER_PART], *kernel = &parts[HS_TMA_KERNEL_PART];

	if (!parts[HS_TMA_WHOLE].weight && user->weight && kernel->weight)
		parts[HS_TMA_WHOLE] = (struct sum){
			.value = user->value / user->weight + kernel->value / kernel->weight,
			.measured = MIN(user->measured / user->weight,
					kernel->measured / kernel->weight),
			.enabled_ns = user->enabled_ns / user->weight,
			.weight = 1,
		};
	*user = *kernel = (struct sum){};
}

/* Repeats within a cell are averaged. Its weight is how long its counters were enabled. */
static void close_cell(struct totals *totals)
{
	guint count = totals->unit->events->len;
	double weight = 0;

	for (guint i = 0; i < count; i++) {
		join_parts(totals->cell[i]);
		const struct sum *cell = &totals->cell[i][HS_TMA_WHOLE];
		double enabled_ns = cell->enabled_ns / cell->weight;

		if (cell->weight && hs_tma_event_is_counted(totals->unit->events->pdata[i]))
			weight = MAX(weight, isnormal(enabled_ns) ? enabled_ns : 1);
	}
	totals->weight += weight;
	for (guint i = 0; i < count; i++) {
		struct sum *cell = &totals->cell[i][HS_TMA_WHOLE], *all = &totals->all[i];

		if (!cell->weight)
			continue;
		all->value += cell->value / cell->weight;
		all->enabled_ns += cell->enabled_ns / cell->weight;
		all->measured += cell->measured / cell->weight * weight;
		all->weight += weight;
		all->cells++;
		*cell = (struct sum){};
	}
}

/* Formulas take TSC / duration_time for the TSC's frequency, so these must be one CPU's ticks. */
static double ticks_of_one_cpu(const struct totals *totals, const struct sum *ticks)
{
	const struct hs_tma_event *duration = hs_tma_unit_event(totals->unit, "duration_time");
	double cpus = duration ? ticks->enabled_ns / totals->all[duration->index].value : NAN;

	return isnormal(cpus) && fabs(cpus - 1) > TSC_TIME_TOLERANCE ? ticks->value / cpus
								     : ticks->value;
}

static double total_of(const struct totals *totals, const struct hs_tma_event *event)
{
	const struct sum *sum = &totals->all[event->index];

	switch (event->kind) {
	case HS_TMA_DURATION:
		return sum->value / HS_NS_PER_S;
	case HS_TMA_TSC:
		return ticks_of_one_cpu(totals, sum);
	case HS_TMA_RETIRE_LATENCY:
		return sum->value / sum->cells;
	default:
		return sum->value * (totals->weight / sum->weight);
	}
}

static bool same_time(const struct hs_perf_stat_row *a, const struct hs_perf_stat_row *b)
{
	return !HS_COMPARE(a->time_s, b->time_s);
}

static void read_unit(const struct hs_tma_model *model, int unit_index,
		      const struct hs_tma_matches *matches, const struct hs_perf_stat *stat,
		      guint first, guint end, struct hs_tma_readings *readings)
{
	const struct hs_tma_unit *unit = &model->units[unit_index];
	g_autofree void *cell = g_new0(struct sum, (unit->events->len + 1) * HS_TMA_PARTS);
	g_autofree struct sum *all = g_new0(struct sum, unit->events->len + 1);
	struct totals totals = { unit, unit_index, matches, cell, all, 0 };

	for (guint i = first; i < end; i++) {
		const struct hs_perf_stat_row *row = hs_perf_stat_row(stat, i);

		add_to_cell(&totals, row);
		if (i + 1 == end || row[1].place != row->place || !same_time(row, row + 1))
			close_cell(&totals);
	}
	hs_tma_readings_init(readings);
	for (guint i = 0; i < unit->events->len; i++)
		if (all[i].cells)
			hs_tma_readings_add(readings, unit->events->pdata[i],
					    total_of(&totals, unit->events->pdata[i]),
					    all[i].measured / totals.weight);
}

void hs_tma_import(const struct hs_tma_model *model, const struct hs_perf_stat *stat, guint first,
		   guint end, int max_level, struct hs_tma_result *result)
{
	hs_auto(hs_tma_matches) struct hs_tma_matches *matches = hs_tma_matches_new(model, stat);

	for (int i = 0; i < model->unit_count; i++) {
		hs_auto_tma_readings struct hs_tma_readings readings = {};

		read_unit(model, i, matches, stat, first, end, &readings);
		hs_tma_evaluate(model, &model->units[i], &readings, max_level, result);
	}
}

guint hs_tma_import_window_end(const struct hs_perf_stat *stat, guint first, double least_s)
{
	double start_s = first ? hs_perf_stat_row(stat, first - 1)->time_s : 0;
	guint end = first + 1;

	for (; end < stat->rows->len; end++) {
		const struct hs_perf_stat_row *next = hs_perf_stat_row(stat, end);

		if (!same_time(next - 1, next) &&
		    next[-1].time_s - start_s >= INTERVAL_SLACK * least_s)
			break;
	}
	return end;
}

static void tell_mode(struct hs_tma_model *model, const struct hs_tma_matches *matches)
{
	if (matches->mode & HS_TMA_GUEST_ONLY)
		hs_tma_model_caveat(model, "Only guests were counted.");
	if (!(matches->mode & HS_TMA_KERNEL_MODE))
		hs_tma_model_caveat(model, "Only user mode was counted.");
	if (!(matches->mode & HS_TMA_USER_MODE))
		hs_tma_model_caveat(model, "Only kernel mode was counted.");
	if (matches->of_other_mode)
		hs_tma_model_caveat(
			model,
			hs_tma_text(
				"Events of another mode than the rest are left out, such as %s. Give all the same :u or :k.",
				matches->of_other_mode));
}

int hs_tma_import_model(const struct hs_table *table, const json_t *constants,
			const struct hs_perf_stat *stat, struct hs_tma_model **out,
			struct hs_err *err)
{
	static const struct {
		int smt_on, core_wide;
		const char *caveat;
	} scopes[] = {
		{ 0, 1, NULL },
		{ 1, 1,
		  "The events imply that SMT was on and whole cores were counted (--const SMT_on=1 --const core_wide=1)." },
		{ 1, 0,
		  "The events imply that SMT was on and single threads were counted (--const SMT_on=1 --const core_wide=0)." },
	};
	hs_auto(hs_tma_model) struct hs_tma_model *best = NULL;
	int most_matches = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++) {
		json_auto_t *trial = json_pack("{sisi}", "smt_on", scopes[i].smt_on, "core_wide",
					       scopes[i].core_wide);
		hs_auto(hs_tma_model) struct hs_tma_model *model = NULL;

		json_object_update(trial, (json_t *)constants);
		int ret = hs_tma_model_new(table, trial, &model, err);

		if (ret)
			return ret;
		hs_auto(hs_tma_matches) struct hs_tma_matches *matches =
			hs_tma_matches_new(model, stat);

		if (matches->covered <= most_matches)
			continue;
		most_matches = matches->covered;
		hs_tma_model_caveat(model, scopes[i].caveat);
		tell_mode(model, matches);
		hs_tma_model_free(best);
		best = g_steal_pointer(&model);
	}
	if (!best)
		return hs_fail(
			err, ENODATA,
			"check --cpuid; 'hwsamp tma --plan --cpuid ID' prints the events to count",
			"none of the events is used by the %s for %s", table->origin,
			hs_cpuid_name(table->cpuid));
	*out = g_steal_pointer(&best);
	return 0;
}
