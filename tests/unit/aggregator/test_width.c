/* Whatever is counted stays exact on both sides of 2^8, 2^16 and 2^32, through a merge. */
#include "aggregator/history.h"
#include "hotspots/summary.h"
#include "record/recorder.h"
#include "synthetic.h"
#include "trace/mix.h"
#include "unit.h"

#define BASE UINT64_C(0x7f0000000000)
#define PERIOD UINT64_C(0x80000001)

static const u32 counts[] = { 255, 256, 257, 65535, 65536, 65537 };

#define for_each_count(count)                                                \
	for (u32 index_ = 0, count; /* NOLINT(bugprone-macro-parentheses) */ \
	     index_ < G_N_ELEMENTS(counts) && ((count) = counts[index_]); index_++)

/* Mixes the recording with itself, writes that as `merge` does, and reads it. */
static struct hs_aggregator *doubled(struct synthetic *recording, bool finds_phases)
{
	g_autoptr(GBytes) contents = synthetic_finish(recording);
	const struct hs_aggregator_options options = { .finds_phases = finds_phases };
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	const char *path = scratch_path("mix.hws");
	struct hs_mix *mix = hs_mix_new(HS_ALIGN_START);
	struct hs_aggregator *read;
	struct hs_err err;

	for (int i = 0; i < 2; i++) {
		hs_auto(hs_input) struct hs_input *input = NULL;

		assert_ok(hs_input_open_bytes("part", contents, &input, &err));
		assert_true(hs_mix_add(mix, input, NULL, &err) > 0);
	}
	hs_auto(hs_aggregator) struct hs_aggregator *merging =
		hs_aggregator_of_input(hs_mix_into_input(mix), &(struct hs_aggregator_options){});

	assert_ok(hs_recorder_open(merging, path, &recorder, &err));
	assert_ok(hs_aggregator_finish(merging, &err));
	assert_ok(hs_aggregator_open_file(path, &options, &read, &err));
	assert_ok(hs_aggregator_finish(read, &err));
	assert_false(hs_input_explain_damage(read->input, &err));
	return read;
}

static u64 sum_of(const struct hs_u64map *tally)
{
	u64 sum = 0;

	hs_u64map_for_each(tally, pair)
		sum += pair->value;
	return sum;
}

TEST(hits_on_one_block_and_sums_of_periods_and_losses)
{
	for_each_count(count)
	{
		struct synthetic recording = synthetic_begin();
		struct hs_interval sum = {};

		for (u32 i = 0; i < count; i++) {
			synthetic_add(&recording,
				      EVENT(SAMPLE, 7,
					    .sample = { BASE, PERIOD, .flags = HS_SAMPLE_TIMER }));
			synthetic_add(&recording, EVENT(LOSS, 0, .loss.count = PERIOD));
		}
		hs_auto(hs_aggregator) struct hs_aggregator *read = doubled(&recording, true);
		const struct hs_task *task = read->profile->tasks.all.head->data;

		hs_task_sum(task, &sum);
		assert_int_equal(task->samples, count);
		assert_int_equal(sum_of(&sum.tallies[HS_TALLY_PERIODS]), count * PERIOD);
		assert_int_equal(sum_of(&sum.tallies[HS_TALLY_VECTOR]), count * PERIOD);
		assert_int_equal(hs_profile_lost(read->profile), 2 * PERIOD * count);
		hs_interval_release(&sum);
	}
}

static void expect_one_sample_each(struct synthetic *recording, u32 tasks_wanted)
{
	hs_auto(hs_aggregator) struct hs_aggregator *read = doubled(recording, false);
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(read->profile);
	struct hs_u64map ids = {};

	for (u32 i = 0; i < tasks->len; i++)
		hs_u64map_at(&ids, hs_task_id(&((struct hs_task *)tasks->pdata[i])->key));
	assert_int_equal(read->profile->samples, tasks_wanted);
	assert_int_equal(ids.count, tasks_wanted);
	hs_u64map_release(&ids);
}

TEST(threads_of_a_process_each_on_a_cpu_of_its_own)
{
	for_each_count(count)
	{
		struct synthetic recording = synthetic_begin();

		for (u32 i = 0; i < count; i++)
			synthetic_add(&recording,
				      (struct hs_event){ .pid = 7, .tid = 7 + i, .cpu = i });
		expect_one_sample_each(&recording, 2 * count);
	}
}

TEST(workloads_that_all_use_one_pid)
{
	for_each_count(count)
	{
		struct synthetic recording = synthetic_begin();

		for (u32 i = 0; i < count; i++)
			synthetic_add(&recording, EVENT(SAMPLE, 7, .workload = i));
		expect_one_sample_each(&recording, 2 * count);
	}
}

/* From the top down, as the kernel places them. */
TEST(mappings_objects_and_functions)
{
	for_each_count(count)
	{
		struct synthetic recording = synthetic_begin();

		for (u64 i = 0; i < count; i++) {
			g_autofree char *path = g_strdup_printf("/%" PRIu64, i);
			struct hs_build_id id = hs_build_id_from(&i, sizeof(i));

			synthetic_add(
				&recording,
				EVENT(MAP, 7, .map = { BASE - (i << 12), 4096, 0, path, id }));
			synthetic_add(
				&recording,
				EVENT(CODE, 7, .code = { path, id, .size = 16, .name = "f" }));
		}
		for (u64 i = 0; i < count; i++)
			synthetic_add(&recording, EVENT(SAMPLE, 7, .sample.ip = BASE - (i << 12)));
		hs_auto(hs_aggregator) struct hs_aggregator *read = doubled(&recording, false);
		g_autoptr(GArray) functions = hs_summary_functions(read->profile);

		assert_int_equal(functions->len, count);
		for (u32 i = 0; i < count; i++) {
			assert_int_equal(g_array_index(functions, struct hs_share, i).samples, 2);
			assert_non_null(g_array_index(functions, struct hs_share, i).function);
		}
	}
}

static void count_edge(void *context, const struct hs_event *event,
		       G_GNUC_UNUSED const struct hs_attribution *attribution)
{
	if (event->type == HS_EVENT_SAMPLE && event->sample.branches[0].to == BASE)
		++*hs_u64map_at(context, event->sample.branches[0].from);
}

TEST(edges_into_one_block_each_in_a_chunk_or_all_in_one)
{
	for_each_count(count)
	{
		struct synthetic recording = synthetic_begin();
		hs_auto(hs_aggregator) struct hs_aggregator *read = NULL;
		struct hs_u64map edges = {};
		struct hs_input *input;
		struct hs_err err;

		for (u64 i = 0; i < 2 * count; i++) {
			struct hwsamp_branch branch = { BASE + 64 + i % count * 8, BASE, 0 };

			synthetic_add(&recording,
				      EVENT(SAMPLE, 7,
					    .sample = { .branch_count = 1, .branches = &branch }));
			if (count < 1000 || (count == 65537 && i < count))
				synthetic_end_chunk(&recording);
		}
		g_autoptr(GBytes) contents = synthetic_finish(&recording);

		assert_ok(hs_input_open_bytes("edges", contents, &input, &err));
		read = hs_aggregator_of_input(input, &(struct hs_aggregator_options){});
		hs_aggregator_observe(read, (struct hs_observer){ &edges, .event = count_edge });
		assert_ok(hs_aggregator_finish(read, &err));
		assert_false(hs_input_explain_damage(input, &err));
		assert_int_equal(edges.count, count);
		assert_int_equal(sum_of(&edges), 2 * count);
		hs_u64map_release(&edges);
	}
}

TEST(late_source_lines_reach_every_workload_of_a_mix)
{
	static const u8 line_7[] = { 0, 2 * 7, 'a', '.', 'c', 0 };
	struct synthetic recording = synthetic_begin();
	struct hs_event code = EVENT(CODE, 7, .code = { "/plain", .size = 16, .name = "work" });
	u32 sampled = 0;

	synthetic_add(&recording, EVENT(MAP, 7, .map = { BASE, 0x1000, 0, "/plain" }));
	synthetic_add(&recording, code);
	synthetic_add(&recording, EVENT(SAMPLE, 7, .sample = { BASE, PERIOD }));
	code.code.lines = (struct hs_bytes){ line_7, sizeof(line_7) };
	synthetic_add(&recording, code);
	hs_auto(hs_aggregator) struct hs_aggregator *read = doubled(&recording, false);

	for (; sampled < read->profile->sites.by_id->len; sampled++) {
		g_autofree char *source =
			hs_site_source(hs_site_by_id(&read->profile->sites, sampled));

		assert_string_equal(source ?: "", "a.c:7");
	}
	assert_int_equal(sampled, 2);
}

RUN_TESTS(cmocka_unit_test(hits_on_one_block_and_sums_of_periods_and_losses),
	  cmocka_unit_test(late_source_lines_reach_every_workload_of_a_mix),
	  cmocka_unit_test(threads_of_a_process_each_on_a_cpu_of_its_own),
	  cmocka_unit_test(workloads_that_all_use_one_pid),
	  cmocka_unit_test(mappings_objects_and_functions),
	  cmocka_unit_test(edges_into_one_block_each_in_a_chunk_or_all_in_one))
