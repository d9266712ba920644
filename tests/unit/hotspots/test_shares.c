/* Shares by period and of one event, CPU time, sleeps, and JSON that is written as a stream. */
#include <math.h>

#include "aggregator/history.h"
#include "base/json_stream.h"
#include "hotspots/summary.h"
#include "profile/main_event.h"
#include "synthetic.h"
#include "unit.h"

#define MODES (HS_STREAM_USER | HS_STREAM_KERNEL)
#define USER_IP 0x400000
#define KERNEL_IP UINT64_C(0xffffffff81000000)

static void add_stream(struct synthetic *recording, u32 workload, u32 index, const char *name,
		       enum hs_unit unit, u64 flags)
{
	synthetic_add(recording, EVENT(STREAM, 0, .workload = workload,
				       .stream = { index, name, unit, flags, .frequency = 1000 }));
}

static void add_sample(struct synthetic *recording, u32 workload, u32 pid, u32 stream, u64 period)
{
	synthetic_add(recording, EVENT(SAMPLE, pid, .workload = workload,
				       .sample = { pid ? USER_IP : KERNEL_IP, period, stream }));
}

static struct hs_aggregator *read_as_report(GBytes *contents, const char *event)
{
	return synthetic_read(contents, &(struct hs_aggregator_options){ .finds_phases = true,
									 .filter.event = event });
}

static bool is_near(double value, double expected)
{
	return fabs(value - expected) < 1e-6;
}

static bool has_share(const struct hs_aggregator *read, u32 rank, u32 pid, double percent)
{
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(read->profile);
	const struct hs_task *task = tasks->pdata[rank];

	return task->key.pid == pid && is_near(hs_task_percent(read->profile, task), percent);
}

TEST(shares_are_of_one_event_on_every_kind_of_core)
{
	struct synthetic recording = synthetic_begin();

	add_stream(&recording, 0, 0, "instructions", HS_UNIT_INSTRUCTIONS, MODES);
	add_stream(&recording, 0, 1, "cpu_core/cycles/", HS_UNIT_CYCLES,
		   MODES | HS_STREAM_AUXILIARY);
	add_stream(&recording, 0, 2, "cpu_atom/cycles/", HS_UNIT_CYCLES,
		   MODES | HS_STREAM_AUXILIARY);
	add_stream(&recording, 0, 3, "cpu_core/ref-cycles/", HS_UNIT_CYCLES,
		   MODES | HS_STREAM_AUXILIARY);
	for (int i = 0; i < 100; i++) {
		add_sample(&recording, 0, 1, 0, 5000);
		add_sample(&recording, 0, 1, 1, 1);
		add_sample(&recording, 0, 1, 3, 70);
	}
	add_sample(&recording, 0, 2, 2, 300);
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *usual = read_as_report(contents, NULL);
	hs_auto(hs_aggregator) struct hs_aggregator *named =
		read_as_report(contents, "instructions");
	hs_auto(hs_aggregator) struct hs_aggregator *atom =
		read_as_report(contents, "cpu_atom/cycles/");
	g_autofree char *name = hs_main_event_name(usual->profile);
	g_autoptr(GArray) others = hs_other_events(usual->profile);

	assert_string_equal(name, "cpu_core/cycles/ + cpu_atom/cycles/");
	assert_int_equal(others->len, 2);
	assert_true(has_share(usual, 0, 2, 75) && has_share(usual, 1, 1, 25));
	assert_true(has_share(named, 0, 1, 100) && has_share(atom, 0, 2, 100));
	assert_int_equal(named->profile->samples, 100);
}

TEST(a_workload_of_another_event_has_no_share_and_idle_comes_last)
{
	struct synthetic recording = synthetic_begin();

	add_stream(&recording, 0, 0, "page-faults", HS_UNIT_OTHER, MODES);
	add_stream(&recording, 1, 0, "cycles", HS_UNIT_CYCLES, MODES);
	add_sample(&recording, 0, 1, 0, 1000);
	add_sample(&recording, 1, 0, 0, 90);
	add_sample(&recording, 1, 2, 0, 10);
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *read = read_as_report(contents, NULL);
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(read->profile);

	assert_true(has_share(read, 0, 2, 10) && has_share(read, 2, 0, 90));
	assert_true(isnan(hs_task_percent(read->profile, tasks->pdata[1])));
	assert_true(hs_task_is_idle(tasks->pdata[2]));
}

TEST(spans_hold_every_sample_and_no_sleep)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct synthetic recording = synthetic_begin();
	u64 samples = 0, awake_ns = 0, in_spans = 0, spanned_ns = 0;

	add_stream(&recording, 0, 0, "cpu-clock", HS_UNIT_NANOSECONDS, MODES);
	for (int burst = 0; burst < 50; burst++) {
		int length = g_rand_int_range(random, 1, 400);

		recording.time_ns += g_rand_int_range(random, 100, 3000) * HS_NS_PER_MS;
		for (int i = 0; i < length; i++) {
			recording.time_ns += HS_NS_PER_MS - HS_NS_PER_US;
			synthetic_add(&recording, EVENT(SAMPLE, 1,
							.sample = { USER_IP, HS_NS_PER_MS,
								    .flags = HS_SAMPLE_TIMER }));
		}
		samples += length;
		awake_ns += (length - 1) * HS_NS_PER_MS;
	}
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *read = read_as_report(contents, NULL);
	const struct hs_task *task = read->profile->tasks.all.head->data;
	g_autoptr(GArray) spans = hs_history_spans(task);

	assert_int_equal(spans->len, 50);
	for (u32 i = 0; i < spans->len; i++) {
		const struct hs_span *span = &g_array_index(spans, struct hs_span, i);

		in_spans += span->samples;
		spanned_ns += span->end_ns - span->start_ns;
	}
	assert_int_equal(in_spans, samples);
	assert_int_equal(spanned_ns, awake_ns);
	assert_true(is_near(hs_task_cpu_percent(read->profile, &read->options.filter, task),
			    100.0 * samples * HS_NS_PER_MS /
				    (task->last_sample_ns - task->first_sample_ns)));
}

static json_t *random_json(GRand *random, int depth)
{
	int kind = depth ? g_rand_int_range(random, 0, depth < 5 ? 4 : 2) : 3;

	if (kind < 2)
		return kind ? json_string("two\nlines") : json_real(g_rand_double(random));
	json_t *value = kind == 2 ? json_array() : json_object();

	for (int i = g_rand_int_range(random, 0, 4); i > 0; i--)
		if (kind == 2)
			json_array_append_new(value, random_json(random, depth + 1));
		else
			json_object_set_new(value, &"abcd"[i], random_json(random, depth + 1));
	return value;
}

static void stream_json(struct hs_json_stream *stream, const char *key, json_t *value, int depth)
{
	const char *name;
	json_t *part;

	if (!depth || !(json_is_array(value) || json_is_object(value))) {
		hs_json_put(stream, key, json_incref(value));
		return;
	}
	(json_is_array(value) ? hs_json_open_list : hs_json_open_object)(stream, key);
	for (size_t i = 0; i < json_array_size(value); i++)
		stream_json(stream, NULL, json_array_get(value, i), depth - 1);
	json_object_foreach(value, name, part)
		stream_json(stream, name, part, depth - 1);
	hs_json_close(stream);
}

TEST(a_stream_of_json_is_written_as_its_tree_would_be)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 500; i++) {
		json_auto_t *value = random_json(random, 0);
		g_autofree char *whole = NULL, *streamed = NULL;
		size_t sizes[2];
		FILE *tree = open_memstream(&whole, &sizes[0]);
		struct hs_json_stream stream = { .out = open_memstream(&streamed, &sizes[1]),
						 .one_line = i % 2 };

		hs_json_print(tree, value, stream.one_line);
		stream_json(&stream, NULL, value, 1 + i % 3);
		fclose(tree);
		fclose(stream.out);
		assert_string_equal(streamed, whole);
	}
}

RUN_TESTS(cmocka_unit_test(shares_are_of_one_event_on_every_kind_of_core),
	  cmocka_unit_test(a_workload_of_another_event_has_no_share_and_idle_comes_last),
	  cmocka_unit_test(spans_hold_every_sample_and_no_sleep),
	  cmocka_unit_test(a_stream_of_json_is_written_as_its_tree_would_be))
