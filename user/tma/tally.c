/* Counts as sums that merge by addition, and the way back from them to a tree. */
#include <math.h>

#include "tma/setup.h"

/* A glimpse shorter than this says nothing about a time over a hundred times as long. */
#define LEAST_RUNNING_NS 200000
#define MOST_SCALING 100

/* A key is a group's number and one of these, or the position of an event in that group. */
enum {
	RUNNING_NS = HS_TMA_MAX_GROUP_EVENTS,
	ENABLED_NS,
	KEYS_PER_GROUP
};

G_STATIC_ASSERT(HS_TMA_MAX_GROUP_EVENTS == HS_MAX_WORDS);

static u64 key_of(u64 group, int part)
{
	return group * KEYS_PER_GROUP + part;
}

void hs_tma_tally(struct hs_u64map *tally, const struct hs_counts *counts)
{
	if (counts->group >= HS_TMA_MAX_GROUPS)
		return;
	*hs_u64map_at(tally, key_of(counts->group, ENABLED_NS)) += counts->enabled_ns;
	if (!counts->running_ns)
		return;
	*hs_u64map_at(tally, key_of(counts->group, RUNNING_NS)) += counts->running_ns;
	for (u64 i = 0; i < counts->counts.count; i++)
		*hs_u64map_at(tally, key_of(counts->group, i)) += counts->counts.values[i];
}

u64 hs_tma_tally_time_ns(const struct hs_u64map *tally)
{
	u64 sum = 0;

	hs_u64map_for_each(tally, pair)
		sum += pair->key % KEYS_PER_GROUP == ENABLED_NS ? pair->value : 0;
	return sum;
}

void hs_tma_tally_of_phase(struct hs_u64map *tally, const struct hs_u64map *all,
			   const struct hs_u64map *steady)
{
	hs_u64map_add_all(
		tally, hs_tma_tally_time_ns(steady) > hs_tma_tally_time_ns(all) / 2 ? steady : all);
	hs_u64map_for_each(all, pair)
		if (pair->key % KEYS_PER_GROUP == ENABLED_NS)
			*hs_u64map_at(tally, pair->key) = pair->value;
}

static const struct hs_tma_counted_group *group_at(const struct hs_tma_setup *setup, guint number)
{
	return &g_array_index(setup->groups, struct hs_tma_counted_group, number);
}

/* One group is enabled at a time, so their times add up to the task's on that kind of core. */
static double time_on(const struct hs_tma_setup *setup, const struct hs_tma_unit *unit,
		      const struct hs_u64map *tally)
{
	double time_ns = 0;

	for (guint i = 0; tally->count && i < setup->groups->len; i++)
		if (group_at(setup, i)->unit == unit)
			time_ns += hs_u64map_get(tally, key_of(i, ENABLED_NS));
	return time_ns;
}

/* The times in @reading are in nanoseconds until finish_reading(). */
static void add_scaled(struct hs_tma_reading *reading, guint number, const struct hs_u64map *tally,
		       double time_ns)
{
	double running_ns = hs_u64map_get(tally, key_of(number, RUNNING_NS));

	if (!running_ns || !time_ns ||
	    (running_ns < LEAST_RUNNING_NS && running_ns * MOST_SCALING < time_ns))
		return;
	for (int i = 0; i < reading->event_count; i++)
		reading->counts[i] +=
			hs_u64map_get(tally, key_of(number, i)) * (time_ns / running_ns);
	reading->measured += running_ns;
	reading->covered += time_ns;
}

static void finish_reading(struct hs_tma_reading *reading, double time_ns)
{
	reading->measured /= time_ns;
	reading->covered /= time_ns;
	for (int i = 0; i < reading->event_count; i++)
		reading->counts[i] /= reading->covered;
}

static void add_clocks(const struct hs_tma_model *model, const struct hs_tma_unit *unit,
		       struct hs_tma_readings *readings)
{
	double tsc_hz = json_number_value(json_object_get(model->constants, "system_tsc_freq"));
	double seconds = readings->time_ns / HS_NS_PER_S;

	hs_for_each(const struct hs_tma_event, event, unit->events) {
		if (event->kind == HS_TMA_DURATION)
			hs_tma_readings_add(readings, event, seconds, 1);
		else if (event->kind == HS_TMA_TSC && tsc_hz > 0)
			hs_tma_readings_add(readings, event, tsc_hz * seconds, 1);
	}
}

static void read_unit(const struct hs_tma_setup *setup, const struct hs_tma_unit *unit,
		      const struct hs_u64map *const *tallies, size_t count,
		      struct hs_tma_readings *readings)
{
	g_autofree double *times_ns = g_new(double, count + 1);

	hs_tma_readings_init(readings);
	readings->time_ns = 0;
	for (size_t i = 0; i < count; i++)
		readings->time_ns += times_ns[i] = time_on(setup, unit, tallies[i]);
	for (guint number = 0; number < setup->groups->len; number++) {
		const struct hs_tma_counted_group *counted = group_at(setup, number);
		struct hs_tma_reading reading = { .event_count = counted->group.event_count };

		for (size_t i = 0; i < count && counted->unit == unit; i++)
			add_scaled(&reading, number, tallies[i], times_ns[i]);
		if (!reading.covered)
			continue;
		memcpy(reading.events, counted->group.events, sizeof(reading.events));
		finish_reading(&reading, readings->time_ns);
		g_array_append_val(readings->groups, reading);
	}
}

int hs_tma_setup_evaluate(const struct hs_tma_setup *setup, const struct hs_u64map *const *tallies,
			  size_t count, struct hs_tma_result *result, struct hs_err *err)
{
	double time_ns = 0;

	for (int i = 0; i < setup->model->unit_count; i++) {
		const struct hs_tma_unit *unit = &setup->model->units[i];
		hs_auto_tma_readings struct hs_tma_readings readings = {};

		read_unit(setup, unit, tallies, count, &readings);
		time_ns += readings.time_ns;
		if (!readings.groups->len)
			continue;
		add_clocks(setup->model, unit, &readings);
		hs_tma_evaluate(setup->model, unit, &readings, setup->max_level, result);
	}
	if (result->tree_count)
		return 0;
	if (time_ns > HS_NS_PER_S / 10)
		return hs_fail(err, EBUSY, "stop other profilers, and check 'hwsamp doctor'",
			       "the counters never ran: something else holds them");
	return hs_fail(err, ENODATA, "let it run for longer", "it ran too briefly to be counted");
}
