#include "regions/programs/threaded/count.h"

#include <math.h>

#include "regions/programs/engine.h"

#define MOST_STRETCH 2.0 /* by which a region may grow or shrink, to be whole rounds */

/* The engine's counts at one moment. */
struct moment {
	const u8 *payload; /* NULL at the program's entry */
	u64 instructions;
};

static struct moment moment_of(const u8 *payload)
{
	struct engine_totals totals;

	memcpy(&totals, payload, sizeof(totals));
	return (struct moment){ payload, totals.instructions };
}

static u64 executions_at(struct moment moment, u32 site)
{
	u64 executions = 0;

	if (moment.payload)
		memcpy(&executions,
		       moment.payload + sizeof(struct engine_totals) + site * sizeof(u64),
		       sizeof(u64));
	return executions;
}

static u32 add_site(struct hs_engine_job *run, const struct hs_placed_probe *probe, u64 address)
{
	g_autoptr(GArray) aliases = g_array_new(false, false, sizeof(u64));

	/* Counted at the way in, a marker that is met for the last time still has a pass after it.
	 */
	if (address == probe->probe.start && probe->probe.copies == 1 && probe->probe.batch == 1)
		return hs_engine_site(run, &address, 1);
	hs_probe_aliases(&probe->probe, address, aliases);
	return hs_engine_site(run, (const u64 *)aliases->data, aliases->len);
}

static void add_stops(struct hs_engine_job *run, const struct hs_program_count_request *request)
{
	const struct hs_placed_probe *probe = request->probe;

	hs_engine_site(run, &probe->address, 1);
	for (u32 role = ENGINE_START; role <= ENGINE_END; role++) {
		struct engine_stop stop = { .role = role,
					    .count = request->counts[role],
					    .is_deferred =
						    role == ENGINE_END || probe->marks_start };

		if (request->counts[role] <= 0)
			continue;
		stop.site = add_site(run, probe, request->markers[role]);
		g_array_append_val(run->stops, stop);
	}
}

/* The last round may be the probe's last too, which would leave no passes to spare. */
static struct moment nearest_round(const GArray *rounds, struct moment start, struct moment end)
{
	double length = (double)(end.instructions - start.instructions), least = log(MOST_STRETCH);

	for (u32 i = 0; i + 1 < rounds->len; i++) {
		struct moment round = g_array_index(rounds, struct moment, i);
		double stretch =
			fabs(log((double)(round.instructions - start.instructions) / length));

		if (stretch < least) {
			least = stretch;
			end = round;
		}
	}
	return end;
}

static void find_boundaries(GBytes *report, bool ends_at_exit, struct moment *start,
			    struct moment *end)
{
	g_autoptr(GArray) rounds = g_array_new(false, false, sizeof(struct moment));
	struct hs_cursor records =
		hs_cursor_over(g_bytes_get_data(report, NULL), g_bytes_get_size(report));
	struct engine_record record;
	const u8 *payload;

	while (hs_engine_next_record(&records, &record, &payload)) {
		struct moment moment = moment_of(payload);

		if (record.kind == ENGINE_ROUND)
			g_array_append_val(rounds, moment);
		else if (record.kind == ENGINE_REACHED)
			*(record.a == ENGINE_START ? start : end) = moment;
		else if (ends_at_exit)
			*end = moment;
	}
	if (end->instructions > start->instructions)
		*end = nearest_round(rounds, *start, *end);
}

int hs_threaded_program_count(const struct hs_program_count_request *request,
			      struct hs_program_count *count, struct hs_err *err)
{
	hs_auto_engine_job struct hs_engine_job run;
	g_autoptr(GBytes) report = NULL;
	struct moment start = {}, end = {};
	u32 sites[HS_MAX_COUNTERS];

	hs_engine_job_init(&run);
	run.cpu_seconds = request->cpu_seconds;
	run.more_threads = request->most_threads;
	run.header.runs_to_exit = true;
	run.header.counts_rounds = !!request->probe->address;
	add_stops(&run, request);
	for (u32 i = 0; i < HS_MAX_COUNTERS; i++)
		sites[i] = request->counters[i]
				   ? add_site(&run, request->probe, request->counters[i])
				   : 0;
	*count = (struct hs_program_count){};
	int ret = hs_engine_run(&run, request->path, &report, &count->status, err);

	if (ret)
		return ret;
	find_boundaries(report, !request->probe->address && !count->status, &start, &end);
	if (end.instructions <= start.instructions ||
	    (request->counts[ENGINE_START] > 0 && !start.payload))
		return 0;
	count->instructions = end.instructions - start.instructions;
	count->passes[ENGINE_START] = executions_at(start, 0);
	count->passes[ENGINE_END] = executions_at(end, 0);
	for (u32 i = 0; i < HS_MAX_COUNTERS; i++)
		if (sites[i])
			count->hits[i] =
				executions_at(end, sites[i]) - executions_at(start, sites[i]);
	return 0;
}
