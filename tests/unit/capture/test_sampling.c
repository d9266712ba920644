/* The choice of events, on machines that exist only as a sysfs tree and a set of refusals. */
#include "capture/pmu/sampling.h"
#include "mock_sysfs.h"
#include "unit.h"

static struct {
	bool kernel, instructions, branches_on_atom;
	u32 precise_from;
} refused;

static int try_event(const struct hs_sampled_event *event, struct hs_err *err)
{
	const struct perf_event_attr *attr = &event->attr;

	if (refused.kernel && !attr->exclude_kernel)
		return hs_fail(err, EACCES, NULL, "not allowed");
	if ((refused.precise_from && attr->precise_ip >= refused.precise_from) ||
	    (refused.instructions && event->stream.unit == HS_UNIT_INSTRUCTIONS) ||
	    (refused.branches_on_atom && attr->branch_sample_type && event->pmu->type == 10))
		return hs_fail(err, EOPNOTSUPP, NULL, "refused by the test");
	return 0;
}

static struct hs_sampling sampling;
static GArray *warnings;

static int choose(const char *sysfs, struct hs_capture_config config, struct hs_err *err)
{
	const struct hs_hardware hardware = { sysfs, 3000, try_event };

	hs_sampling_release(&sampling);
	warnings = g_array_set_size(warnings ?: g_array_new(false, false, sizeof(*err)), 0);
	int ret = hs_sampling_choose_on(&hardware, &config, &sampling, warnings, err);

	memset(&refused, 0, sizeof(refused));
	return ret;
}

#define CHOOSE(machine, ...) \
	struct hs_err err;   \
	assert_ok(choose(mock_sysfs_##machine(), (struct hs_capture_config){ __VA_ARGS__ }, &err))
#define EVENT(index) (&sampling.events[index])
#define WARNING(index) (g_array_index(warnings, struct hs_err, index).cause)

TEST(skylake_gets_branch_stacks_on_evenly_spread_instructions)
{
	CHOOSE(skylake);

	assert_int_equal(sampling.evidence, HS_EVIDENCE_BRANCHES);
	assert_int_equal(sampling.count, 1);
	assert_int_equal(EVENT(0)->attr.config, 0x1c0);
	assert_int_equal(EVENT(0)->stream.precise_ip, 3);
	assert_int_equal(EVENT(0)->attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY |
								    PERF_SAMPLE_BRANCH_USER |
								    PERF_SAMPLE_BRANCH_KERNEL);
}

TEST(precision_and_privilege_step_down)
{
	refused.precise_from = 2;
	refused.kernel = true;
	CHOOSE(skylake);

	assert_int_equal(EVENT(0)->stream.precise_ip, 1);
	assert_int_equal(EVENT(0)->stream.flags, HS_STREAM_USER);
	assert_int_equal(EVENT(0)->attr.branch_sample_type,
			 PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
}

TEST(a_forbidden_kernel_is_named_when_only_it_was_asked_for)
{
	struct hs_capture_config config = { .only_kernel = true };
	struct hs_err err;

	refused.kernel = true;
	assert_int_equal(choose(mock_sysfs_skylake(), config, &err), -EACCES);
	assert_string_equal(err.cause, "this user may not sample the kernel");
}

TEST(each_rung_that_fails_is_explained)
{
	refused.instructions = true;
	CHOOSE(skylake);

	assert_int_equal(sampling.evidence, HS_EVIDENCE_CYCLES);
	assert_null(sampling.shortfalls[HS_EVIDENCE_CYCLES]);
	assert_string_equal(sampling.shortfalls[HS_EVIDENCE_INSTRUCTIONS], "refused by the test");
}

TEST(no_pmu_means_the_timer_at_a_rate_the_kernel_allows)
{
	CHOOSE(empty, .frequency = 5000);

	assert_int_equal(sampling.evidence, HS_EVIDENCE_TIMER);
	assert_int_equal(EVENT(0)->attr.sample_period, 333333);
	assert_contains(WARNING(0), "at 3000 Hz");
}

TEST(hybrid_gets_events_for_both_kinds_of_core)
{
	CHOOSE(alder_lake, .memory = true);

	assert_int_equal(sampling.count, 4);
	assert_int_equal(EVENT(0)->attr.config, 0x400000001);
	assert_int_equal(EVENT(1)->attr.config, 0xa00000001);
	assert_string_equal(EVENT(2)->stream.name, "cpu_core/mem-loads/");
	assert_int_equal(EVENT(2)->leader.config, 0x8203);
	assert_true(EVENT(2)->has_leader && EVENT(2)->leader.pinned && !EVENT(2)->attr.pinned);
	assert_int_equal(EVENT(3)->attr.config, 0x5d0);
	assert_false(EVENT(3)->has_leader);
	assert_true(EVENT(3)->stream.flags & HS_STREAM_AUXILIARY);
}

TEST(hybrid_cores_share_one_kind_of_evidence)
{
	refused.branches_on_atom = true;
	CHOOSE(alder_lake);

	assert_int_equal(sampling.evidence, HS_EVIDENCE_PRECISE);
	assert_int_equal(sampling.count, 2);
	assert_int_equal(EVENT(0)->attr.branch_sample_type, 0);
}

TEST(an_event_for_one_kind_of_core_names_the_cpus_it_misses)
{
	CHOOSE(alder_lake, .event = "cpu_core/event=0xc4,umask=0x20/upp");

	assert_int_equal(sampling.evidence, HS_EVIDENCE_BRANCHES);
	assert_int_equal(sampling.count, 1);
	assert_int_equal(EVENT(0)->stream.unit, HS_UNIT_TAKEN_BRANCHES);
	assert_string_equal(WARNING(0), "CPUs 4-7 (cpu_atom) are not sampled");
}

TEST(amd_takes_branches_and_loads_from_two_events)
{
	CHOOSE(zen4, .memory = true, .only_user = true, .period = 100003);

	assert_int_equal(sampling.evidence, HS_EVIDENCE_BRANCHES);
	assert_int_equal(EVENT(0)->attr.precise_ip, 0);
	assert_int_equal(EVENT(1)->attr.type, 11);
	assert_int_equal(EVENT(1)->attr.config, 1 << 19);
	assert_int_equal(EVENT(1)->stream.period, 100000);
	assert_false(EVENT(1)->attr.exclude_kernel || EVENT(1)->attr.branch_sample_type);
	assert_false(EVENT(1)->stream.flags & HS_STREAM_KERNEL);
}

TEST(one_event_spelt_in_many_ways_is_one_event)
{
	static const char *const spellings[] = { "r20c4:pp", "R20C4:pp", " r0x20c4 :p:p ",
						 "cpu/event=0xC4, umask=32/pp", "CPU/r20c4/:pp" };

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		CHOOSE(skylake, .event = spellings[i]);

		assert_int_equal(EVENT(0)->attr.config, 0x20c4);
		assert_int_equal(EVENT(0)->attr.precise_ip, 2);
	}
}

static void expect_refusal(const char *sysfs, struct hs_capture_config config, const char *cause)
{
	struct hs_err err;

	assert_true(choose(sysfs, config, &err) < 0);
	assert_contains(err.cause, cause);
}

TEST(what_was_asked_for_by_name_never_falls_back)
{
	static const char *const cases[][2] = {
		{ "cycles,instructions", "not the name of one event" },
		{ "cpu/event=1", "not the name of one event" },
		{ "cycles:pppp", "unknown modifier" },
		{ "gpu/busy/", "no PMU gpu" },
		{ "cylces", "no event or field 'cylces'" },
		{ "cpu-clock:p", "precise level 0 at most" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_refusal(mock_sysfs_skylake(),
			       (struct hs_capture_config){ .event = cases[i][0] }, cases[i][1]);
	refused.precise_from = 3;
	expect_refusal(mock_sysfs_skylake(), (struct hs_capture_config){ .event = "cycles:ppp" },
		       "refused by the test");
	expect_refusal(mock_sysfs_empty(), (struct hs_capture_config){ .memory = true },
		       "no addresses or latencies of loads");
}

static size_t ring_kib(struct hs_capture_config config)
{
	struct hs_err err;

	assert_ok(choose(mock_sysfs_skylake(), config, &err));
	return hs_sampling_ring_bytes(&sampling) >> 10;
}

#define RING_KIB(...) ring_kib((struct hs_capture_config){ __VA_ARGS__ })

/* A sample has 72 bytes, and 840 with a full stack. */
TEST(the_default_ring_holds_half_a_second_at_any_period)
{
	assert_int_equal(RING_KIB(.event = "cpu-clock"), 256);
	assert_int_equal(RING_KIB(.event = "cpu-clock", .period = 20000), 2048);
	assert_int_equal(RING_KIB(.event = "cycles", .period = 500000), 1024);
	assert_int_equal(RING_KIB(.frequency = 997), 512);
	assert_int_equal(RING_KIB(.period = 4000000), 2048);
	assert_int_equal(RING_KIB(.period = 1), 4096);
	assert_int_equal(RING_KIB(.period = INT64_MAX), 256);
}

TEST(a_period_too_short_for_the_timer_is_lengthened_aloud)
{
	CHOOSE(skylake, .event = "cpu-clock", .period = 1000);

	assert_int_equal(EVENT(0)->attr.sample_period, 10000);
	assert_contains(WARNING(0), "every 10000 ns");
}

RUN_TESTS(cmocka_unit_test(skylake_gets_branch_stacks_on_evenly_spread_instructions),
	  cmocka_unit_test(precision_and_privilege_step_down),
	  cmocka_unit_test(a_forbidden_kernel_is_named_when_only_it_was_asked_for),
	  cmocka_unit_test(each_rung_that_fails_is_explained),
	  cmocka_unit_test(no_pmu_means_the_timer_at_a_rate_the_kernel_allows),
	  cmocka_unit_test(the_default_ring_holds_half_a_second_at_any_period),
	  cmocka_unit_test(a_period_too_short_for_the_timer_is_lengthened_aloud),
	  cmocka_unit_test(hybrid_gets_events_for_both_kinds_of_core),
	  cmocka_unit_test(hybrid_cores_share_one_kind_of_evidence),
	  cmocka_unit_test(an_event_for_one_kind_of_core_names_the_cpus_it_misses),
	  cmocka_unit_test(amd_takes_branches_and_loads_from_two_events),
	  cmocka_unit_test(one_event_spelt_in_many_ways_is_one_event),
	  cmocka_unit_test(what_was_asked_for_by_name_never_falls_back))
