/*
 * usage: top_down_run FILE
 *
 * Writes a recording with invented Top-down counts of a Coffee Lake: its one task spends a second
 * in wait_for_lock(), on PAUSE, and then one in compute(), retiring.
 */
#include <math.h>

#include "tma/setup.h"
#include "trace/hws/writer.h"

#define PID 100
#define TEXT 0x400000
#define FUNCTION_BYTES 0x100
#define PROGRAM "/invented/solver"
#define SAMPLES_PER_PHASE 1024

static const char *const functions[] = { "wait_for_lock", "compute" };

/* Events per cycle in each function; a cycle is a nanosecond. */
static const struct {
	const char *key;
	double per_cycle[2];
} rates[] = {
	{ "cpu_clk_unhalted.thread", { 1, 1 } },
	{ "inst_retired.any", { 0.02, 3.6 } },
	{ "idq_uops_not_delivered.core", { 0.04, 0.04 } },
	{ "uops_issued.any", { 0.08, 3.6 } },
	{ "uops_retired.retire_slots", { 0.08, 3.6 } },
	{ "cycle_activity.stalls_total", { 0.9, 0.05 } },
	{ "partial_rat_stalls.scoreboard", { 0.95, 0 } },
	{ "rob_misc_events.pause_inst", { 0.006, 0 } },
};

static struct hs_writer *writer;
static u64 now_ns = HS_NS_PER_S;

static void add(struct hs_event event)
{
	event.pid = event.tid = PID;
	event.time_ns = now_ns;
	hs_writer_add(writer, &event);
}

static void add_opening(const char *setup)
{
	add((struct hs_event){ .type = HS_EVENT_SESSION,
			       .session = { .source = "perf", .evidence = HS_EVIDENCE_TIMER } });
	add((struct hs_event){ .type = HS_EVENT_STREAM,
			       .stream = { .name = "cpu-clock",
					   .unit = HS_UNIT_NANOSECONDS,
					   .period = HS_NS_PER_MS } });
	add((struct hs_event){ .type = HS_EVENT_NOTE, .note = { HS_TMA_TOPIC, setup } });
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
		add((struct hs_event){ .type = HS_EVENT_CODE,
				       .code = { .path = PROGRAM,
						 .start = i * FUNCTION_BYTES,
						 .size = FUNCTION_BYTES,
						 .name = functions[i] } });
	add((struct hs_event){ .type = HS_EVENT_TASK,
			       .task = { .start_ns = now_ns, .comm = "solver" } });
	add((struct hs_event){ .type = HS_EVENT_MAP,
			       .map = { .start = TEXT, .size = 0x1000, .path = PROGRAM } });
}

static void add_turn(const struct hs_tma_plan *plan, u32 turn)
{
	struct hs_counts counts = { turn % plan->groups->len, HS_NS_PER_MS, HS_NS_PER_MS, {} };
	const struct hs_tma_group *group = hs_tma_plan_group(plan, counts.group);
	u64 function = turn / SAMPLES_PER_PHASE;

	counts.counts.count = group->event_count;
	for (int i = 0; i < group->event_count; i++)
		for (size_t r = 0; r < G_N_ELEMENTS(rates); r++)
			if (!strcmp(rates[r].key, group->events[i]->key))
				counts.counts.values[i] =
					llround(rates[r].per_cycle[function] * HS_NS_PER_MS);
	now_ns += HS_NS_PER_MS;
	add((struct hs_event){ .type = HS_EVENT_COUNTS, .counts = counts });
	add((struct hs_event){ .type = HS_EVENT_SAMPLE,
			       .sample = { .ip = TEXT + function * FUNCTION_BYTES,
					   .period = HS_NS_PER_MS,
					   .flags = HS_SAMPLE_TIMER } });
}

static int write_recording(const char *path, struct hs_err *err)
{
	struct hs_tma_capacity capacity = { .general = 4,
					    .kernel = true,
					    .shared_registers = true };
	json_auto_t *constants = json_pack("{sisi}", "smt_on", 0, "core_wide", 1);
	hs_auto(hs_table) struct hs_table *table = NULL;
	hs_auto(hs_tma_model) struct hs_tma_model *model = NULL;
	int ret = hs_table_load(HS_TABLES_BUILT_IN, "GenuineIntel-6-9E-A", &table, err)
			  ?: hs_tma_model_new(table, constants, &model, err)
			  ?: hs_writer_open(path, &writer, err);

	if (ret)
		return ret;
	struct hs_tma_plan *plan = hs_tma_plan_new(model->units, &capacity, HS_TMA_MAX_LEVEL);
	g_autofree char *setup = hs_tma_setup_note(model, &plan, 1);

	add_opening(setup);
	for (u32 turn = 0; turn < G_N_ELEMENTS(functions) * SAMPLES_PER_PHASE; turn++)
		add_turn(plan, turn);
	hs_tma_plan_free(plan);
	return hs_writer_finish(writer, err);
}

int main(int argc, char **argv)
{
	struct hs_err err;

	if (argc != 2) {
		fputs("usage: top_down_run FILE\n", stderr);
		return 2;
	}
	int ret = write_recording(argv[1], &err);

	if (ret)
		fprintf(stderr, "top_down_run: %s\n", err.cause);
	hs_writer_free(writer);
	return !!ret;
}
