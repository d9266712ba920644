/* What top is built on: activity, snapshots, the flight recorder and the similarity map. */
#include <math.h>

#include "hotspots/hot_code.h"
#include "monitor/monitor.h"
#include "monitor/rows.h"
#include "record/flight_recorder.h"
#include "regions/model/similarity.h"
#include "tma/setup.h"
#include "tma_support.h"
#include "trace/hws/writer.h"

#define START_NS (10 * HS_NS_PER_S)
#define TEXT 0x400000

TEST(activity_agrees_with_a_list_of_times)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GHashTable) ticks = g_hash_table_new(NULL, NULL);
	struct hs_activity activity = {};
	u64 now = HS_ACTIVITY_TICKS;

	for (int i = 0; i < 20000; i++) {
		now += g_rand_int_range(random, 0, i % 5000 ? 12 : 3 * HS_ACTIVITY_TICKS);
		hs_activity_mark(&activity, now * HS_ACTIVITY_TICK_NS + 5);
		g_hash_table_add(ticks, GSIZE_TO_POINTER(now));
		u64 asked = now - g_rand_int_range(random, 0, HS_ACTIVITY_TICKS);

		assert_int_equal(hs_activity_within(&activity, asked * HS_ACTIVITY_TICK_NS,
						    (asked + 1) * HS_ACTIVITY_TICK_NS),
				 g_hash_table_contains(ticks, GSIZE_TO_POINTER(asked)));
	}
}

static void add(struct hs_writer *writer, u32 pid, u64 ms, struct hs_event event)
{
	event.pid = event.tid = pid;
	event.time_ns = START_NS + ms * HS_NS_PER_MS;
	hs_writer_add(writer, &event);
}

static void add_sample(struct hs_writer *writer, u32 pid, u64 ms, u64 offset)
{
	add(writer, pid, ms,
	    (struct hs_event){ .sample = { .ip = TEXT + offset,
					   .period = HS_NS_PER_MS,
					   .flags = HS_SAMPLE_TIMER } });
}

/* Process 1 runs a function for 4 s, sleeps 2 s, and runs another. 2 is a quarter as busy. */
static struct hs_aggregator *open_run(void)
{
	struct hs_aggregator_options options = { .finds_phases = true,
						 .history_ns = HS_MONITOR_HISTORY_NS };
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_aggregator *aggregator;
	struct hs_err err;

	assert_ok(hs_writer_open(scratch_path("run"), &writer, &err));
	add(writer, 1, 0,
	    (struct hs_event){
		    .type = HS_EVENT_CODE,
		    .code = { .path = "/p", .start = 0x100000, .size = 16, .name = "late" } });
	for (u32 pid = 1; pid <= 2; pid++)
		add(writer, pid, 0,
		    (struct hs_event){ .type = HS_EVENT_MAP,
				       .map = { .start = TEXT, .size = 1 << 24, .path = "/p" } });
	for (u64 ms = 1; ms <= 30000; ms++) {
		if (ms < 4000 || ms >= 6000)
			add_sample(writer, 1, ms, ms < 4000 ? 0 : 0x100000);
		if (ms % 4 == 0)
			add_sample(writer, 2, ms, 0);
	}
	assert_ok(hs_writer_finish(writer, &err));
	assert_ok(hs_aggregator_open_file(scratch_path("run"), &options, &aggregator, &err));
	return aggregator;
}

static struct hs_snapshot *snapshot_at(struct hs_aggregator *aggregator, struct hs_monitor *monitor,
				       u64 seconds)
{
	struct hs_err err;

	assert_ok(hs_aggregator_run_until(aggregator, START_NS + seconds * HS_NS_PER_S, -1, &err));
	return hs_monitor_snapshot_at(monitor, START_NS + seconds * HS_NS_PER_S);
}

TEST(a_snapshot_shows_phases_sleep_and_load_and_never_changes)
{
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = open_run();
	struct hs_monitor *monitor = hs_monitor_new(aggregator);
	hs_auto(hs_snapshot) struct hs_snapshot *early = snapshot_at(aggregator, monitor, 10);
	hs_auto(hs_snapshot) struct hs_snapshot *late = snapshot_at(aggregator, monitor, 20);
	hs_auto(hs_rows) struct hs_rows *rows = hs_rows_new(early, &(struct hs_row_query){});
	hs_auto(hs_rows) struct hs_rows *late_rows = hs_rows_new(late, &(struct hs_row_query){});
	struct hs_time_axis axis = hs_snapshot_axis(early, HS_NS_PER_S, 12);
	g_autofree char *marks = hs_time_axis_marks(&axis, rows->at[0].lead);

	assert_string_equal(marks, "  AAAA..BBBB");
	assert_int_equal(rows->at[0].samples, 8000);
	assert_near(rows->at[0].cpu_percent, 80, 1e-6);
	assert_near(rows->at[1].cpu_percent, 25, 1e-6);
	assert_near(late_rows->at[0].cpu_percent, 100, 1e-6);
	assert_string_equal(hs_site_function(hs_row_brief(&rows->at[0])->hottest_function)->name,
			    "late");
}

TEST(cpu_time_that_is_not_yet_counted_is_unknown_and_not_zero)
{
	struct hs_aggregator_options options = { .finds_phases = true };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_event counts = { .type = HS_EVENT_COUNTS, .counts.enabled_ns = HS_NS_PER_S };
	struct hs_event sample = { .sample = { .ip = TEXT, .period = 1 } };
	struct hs_err err;

	assert_ok(hs_writer_open(scratch_path("counted"), &writer, &err));
	add(writer, 1, 0, sample);
	add(writer, 1, 1000, counts);
	add(writer, 1, 1500, sample);
	add(writer, 1, 3000, counts);
	assert_ok(hs_writer_finish(writer, &err));
	assert_ok(hs_aggregator_open_file(scratch_path("counted"), &options, &aggregator, &err));
	struct hs_monitor *monitor = hs_monitor_new(aggregator);
	double percents[3];

	for (int i = 0; i < 3; i++) {
		hs_auto(hs_snapshot) struct hs_snapshot *snapshot =
			snapshot_at(aggregator, monitor, i + 1);

		percents[i] =
			g_array_index(snapshot->tasks, struct hs_snapshot_task, 0).cpu_percent;
	}
	assert_true(percents[0] == 100 && isnan(percents[1]) && percents[2] == 50);
}

TEST(a_snapshot_keeps_its_top_down_when_the_run_replaces_that)
{
	static const char *const causes[] = { "first", "second" };
	struct hs_aggregator_options options = { .finds_phases = true };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_snapshot *snapshots[2];
	struct hs_err err;

	assert_ok(hs_writer_open(scratch_path("replaced"), &writer, &err));
	for (int i = 0; i < 2; i++) {
		g_autofree char *note = g_strdup_printf("{\"cause\": \"%s\"}", causes[i]);

		add(writer, 1, 1500 * i,
		    (struct hs_event){ .type = HS_EVENT_NOTE, .note = { HS_TMA_TOPIC, note } });
		add(writer, 1, 1500 * i,
		    (struct hs_event){ .sample = { .ip = TEXT, .period = 1 } });
	}
	assert_ok(hs_writer_finish(writer, &err));
	assert_ok(hs_aggregator_open_file(scratch_path("replaced"), &options, &aggregator, &err));
	struct hs_monitor *monitor = hs_monitor_new(aggregator);

	for (int i = 0; i < 2; i++)
		snapshots[i] = snapshot_at(aggregator, monitor, i + 1);
	for (int i = 0; i < 2; i++) {
		hs_auto(hs_snapshot) struct hs_snapshot *snapshot = snapshots[i];
		hs_auto(hs_rows) struct hs_rows *rows =
			hs_rows_new(snapshot, &(struct hs_row_query){});

		assert_int_equal(
			hs_row_top_down(rows->at, HS_PHASE_ALL, &(struct hs_tma_result){}, &err),
			-ENODATA);
		assert_non_null(strstr(err.cause, causes[i]));
	}
}

TEST(what_a_process_does_now_leaves_out_threads_that_have_ended)
{
	struct hs_aggregator_options options = { .finds_phases = true };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_event second = { .pid = 1, .tid = 2, .time_ns = START_NS, .sample.period = 1 };
	struct hs_err err;

	assert_ok(hs_writer_open(scratch_path("threads"), &writer, &err));
	add_sample(writer, 1, 0, 0);
	hs_writer_add(writer, &second);
	hs_writer_add(writer,
		      &(struct hs_event){
			      .type = HS_EVENT_EXIT, .pid = 1, .tid = 2, .time_ns = START_NS + 1 });
	add_sample(writer, 1, 5000, 0);
	assert_ok(hs_writer_finish(writer, &err));
	assert_ok(hs_aggregator_open_file(scratch_path("threads"), &options, &aggregator, &err));
	struct hs_monitor *monitor = hs_monitor_new(aggregator);

	for (u32 seconds = 1; seconds <= 2; seconds++) {
		hs_auto(hs_snapshot) struct hs_snapshot *snapshot =
			snapshot_at(aggregator, monitor, seconds);
		hs_auto(hs_rows) struct hs_rows *rows =
			hs_rows_new(snapshot, &(struct hs_row_query){ .by_process = true });
		g_autoptr(GPtrArray) now = hs_row_parts(rows->at, HS_PHASE_CURRENT);
		g_autoptr(GPtrArray) ever = hs_row_parts(rows->at, HS_PHASE_ALL);

		assert_int_equal(hs_parts_samples(now), seconds == 1 ? 2 : 1);
		assert_int_equal(hs_parts_samples(ever), 2);
	}
}

/* A turn of each group, in which every event counts once, apart from the instructions. */
static void add_turns(struct hs_writer *writer, const struct hs_tma_plan *plan, u64 ms, u64 ipc)
{
	for (u32 number = 0; number < plan->groups->len; number++) {
		const struct hs_tma_group *group = hs_tma_plan_group(plan, number);
		struct hs_counts counts = { number, 1000, 1000, { .count = group->event_count } };

		for (int i = 0; i < group->event_count; i++)
			counts.counts.values[i] =
				strcmp(group->events[i]->key, "inst_retired.any") ? 1 : ipc;
		add(writer, 1, ms, (struct hs_event){ .type = HS_EVENT_COUNTS, .counts = counts });
	}
}

/* Two functions run for a second each, at an IPC of 1 and then 3. */
static void write_counted_run(const char *path)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model =
		load_model(HS_TABLES_BUILT_IN, "GenuineIntel-6-9E-A", 0);
	struct hs_tma_capacity capacity = hs_tma_nominal_capacity(model->units);
	hs_auto(hs_tma_plan) struct hs_tma_plan *plan = hs_tma_plan_new(model->units, &capacity, 1);
	g_autofree char *note = hs_tma_setup_note(model, &plan, 1);
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_err err;

	assert_ok(hs_writer_open(path, &writer, &err));
	add(writer, 1, 0,
	    (struct hs_event){ .type = HS_EVENT_NOTE, .note = { HS_TMA_TOPIC, note } });
	add(writer, 1, 0,
	    (struct hs_event){ .type = HS_EVENT_MAP,
			       .map = { .start = TEXT, .size = 1 << 24, .path = "/p" } });
	for (u64 ms = 1; ms <= 2000; ms++) {
		add_turns(writer, plan, ms, ms < 1000 ? 1 : 3);
		add_sample(writer, 1, ms, ms < 1000 ? 0 : 0x100000);
	}
	assert_ok(hs_writer_finish(writer, &err));
}

TEST(a_row_leaves_out_the_counts_at_the_edges_of_a_phase)
{
	struct hs_aggregator_options options = { .finds_phases = true };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto_tma_result struct hs_tma_result first = {};
	struct hs_err err;

	write_counted_run(scratch_path("edges"));
	assert_ok(hs_aggregator_open_file(scratch_path("edges"), &options, &aggregator, &err));
	struct hs_monitor *monitor = hs_monitor_new(aggregator);
	hs_auto(hs_snapshot) struct hs_snapshot *snapshot = snapshot_at(aggregator, monitor, 2);
	hs_auto(hs_rows) struct hs_rows *rows = hs_rows_new(snapshot, &(struct hs_row_query){});

	assert_ok(hs_row_top_down(rows->at, 'A', &first, &err));
	assert_near(first.trees[0].ipc, 1, 1e-9);
	assert_near(hs_row_brief(rows->at)->ipc, 3, 1e-9);
}

static struct hs_saved save_first_process(size_t most_bytes, u64 from_s, u64 to_s)
{
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = open_run(), *saved_run = NULL;
	struct hs_flight_recorder *flight =
		hs_flight_recorder_new(aggregator, HS_MONITOR_HISTORY_NS, most_bytes);
	struct hs_excerpt excerpt = { START_NS + from_s * HS_NS_PER_S,
				      START_NS + to_s * HS_NS_PER_S,
				      &(struct hs_task_key){ 0, 1, 1 }, 1 };
	struct hs_saved saved;
	struct hs_err err;

	assert_ok(hs_aggregator_finish(aggregator, &err));
	assert_ok(hs_flight_recorder_save(flight, &excerpt, scratch_path("saved"), &saved, &err));
	assert_ok(hs_aggregator_open_file(scratch_path("saved"), &(struct hs_aggregator_options){},
					  &saved_run, &err));
	assert_ok(hs_aggregator_finish(saved_run, &err));
	const struct hs_site *site = hs_site_by_id(&saved_run->profile->sites, 0);

	assert_int_equal(saved_run->profile->tasks.all.length, 1);
	assert_int_equal(site->samples, saved.samples);
	assert_string_equal(hs_site_function(site)->name, "late");
	return saved;
}

TEST(an_excerpt_holds_exactly_its_time_and_tasks_and_stands_alone)
{
	assert_int_equal(save_first_process(HS_FLIGHT_RECORDER_BYTES, 17, 23).samples, 6001);
}

TEST(a_full_flight_recorder_drops_the_oldest_events_and_says_so)
{
	struct hs_saved saved = save_first_process(32 << 10, 0, 30);

	assert_in_range(saved.length_ns, HS_NS_PER_S, 15 * HS_NS_PER_S);
	assert_in_range(saved.samples, saved.length_ns / HS_NS_PER_MS,
			saved.length_ns / HS_NS_PER_MS + 1);
}

TEST(similarity_is_the_work_that_stretches_share)
{
	static const char vectors[] = "T:1:75 :2:25\nT:2:100 :3:100\nT:4:100\n";
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();

	regions->vectors = g_bytes_new_static(vectors, strlen(vectors));
	for (int i = 0; i < 3; i++)
		g_array_append_vals(regions->intervals,
				    &(struct hs_region_interval){ .length = 100 }, 1);
	hs_auto(hs_similarity) struct hs_similarity *similarity = hs_similarity_of(regions);
	const float expected[] = { 1, 0.25F, 0, 0.25F, 1, 0, 0, 0, 1 };

	assert_int_equal(similarity->cells, 3);
	assert_memory_equal(similarity->overlap, expected, sizeof(expected));
}

RUN_TESTS(cmocka_unit_test(activity_agrees_with_a_list_of_times),
	  cmocka_unit_test(a_snapshot_shows_phases_sleep_and_load_and_never_changes),
	  cmocka_unit_test(cpu_time_that_is_not_yet_counted_is_unknown_and_not_zero),
	  cmocka_unit_test(a_snapshot_keeps_its_top_down_when_the_run_replaces_that),
	  cmocka_unit_test(what_a_process_does_now_leaves_out_threads_that_have_ended),
	  cmocka_unit_test(a_row_leaves_out_the_counts_at_the_edges_of_a_phase),
	  cmocka_unit_test(an_excerpt_holds_exactly_its_time_and_tasks_and_stands_alone),
	  cmocka_unit_test(a_full_flight_recorder_drops_the_oldest_events_and_says_so),
	  cmocka_unit_test(similarity_is_the_work_that_stretches_share))
