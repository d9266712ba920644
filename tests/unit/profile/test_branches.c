#include <linux/perf_event.h>

#include "hotspots/hotspots.h"
#include "profile/vector.h"
#include "unit.h"

#define BASE 0x400000
#define OTHER 0x900000
#define PERIOD 60000
#define STACK(...)                                                      \
	(const struct hwsamp_branch[]){ __VA_ARGS__ },                  \
		sizeof((const struct hwsamp_branch[]){ __VA_ARGS__ }) / \
			sizeof(struct hwsamp_branch)
#define JUMP(from, to)                        \
	{                                     \
		BASE + (from), BASE + (to), 0 \
	}
#define TIMED(from, to, cycles)                           \
	{                                                 \
		BASE + (from), BASE + (to), (cycles) << 4 \
	}

/* clang-format off */
static const u8 code[] = {
	0x90, 0x90, 0x90, 0x74, 0x02,	/* 0: nop; nop; nop; je 7 */
	0x90, 0x90,			/* 5: nop; nop */
	0x90, 0x75, 0xf6,		/* 7: nop; jne 0 */
	0xc3,				/* 10: ret */
	0x66, 0x90, 0xeb, 0xf1,		/* 11: a two-byte nop; jmp 0 */
};
/* clang-format on */

static struct hs_profile *profile;
static struct hs_attribution last;

static void feed(struct hs_event event)
{
	event.pid = event.tid = 1;
	hs_profile_add(profile, &event, &last);
}

static void map(u64 start, const char *path)
{
	feed((struct hs_event){ .type = HS_EVENT_MAP,
				.map = { .start = start, .size = 0x100000, .path = path } });
}

static int release(G_GNUC_UNUSED void **state)
{
	g_clear_pointer(&profile, hs_profile_free);
	return 0;
}

static void start(enum hs_unit unit, u64 branch_sample_type)
{
	release(NULL);
	profile = hs_profile_new(HS_CODE_RECORDED, NULL);
	feed((struct hs_event){
		.type = HS_EVENT_STREAM,
		.stream = { .unit = unit, .branch_sample_type = branch_sample_type } });
	feed((struct hs_event){ .type = HS_EVENT_CODE,
				.code = { .path = "/a",
					  .size = sizeof(code),
					  .name = "f",
					  .bytes = { code, sizeof(code) } } });
	map(BASE, "/a");
	map(OTHER, "/b");
}

static void sample_at(u64 ip, const struct hwsamp_branch *stack, u32 count)
{
	feed((struct hs_event){
		.sample = {
			.ip = ip, .period = PERIOD, .branch_count = count, .branches = stack } });
}

static u64 weight_at(u64 offset)
{
	u64 weight = 0;

	for (u32 i = 0; i < last.vector_size; i++)
		if (hs_site_by_id(&profile->sites, last.vector[i].key)->offset == offset)
			weight += last.vector[i].value;
	return weight;
}

TEST(pairs_are_put_in_the_first_class_that_fits)
{
	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	sample_at(BASE, STACK(JUMP(0x11000, 0), JUMP(0x10fff, 0x1000), /* too long; the longest */
			      JUMP(0x1fff, 0x1000), { OTHER, BASE + 0x2000, 0 }, /* backwards */
			      JUMP(0, 0), { BASE, 0x10, 0 }, /* across objects; unmapped */
			      {}, {}));
	assert_memory_equal(profile->branches.totals.pairs, ((u64[]){ 2, 1, 1, 1, 1, 1 }),
			    HS_PAIR_CLASSES * sizeof(u64));
	assert_int_equal(profile->branches.totals.zero_entries, 2);
}

/* Ranges 0..8, 7..8 and 0..3: 14 instructions, 4 branches, 3 of them taken, in 100 cycles. */
static void sample_two_turns(void)
{
	sample_at(BASE, STACK(TIMED(8, 0, 70), TIMED(8, 0, 10), TIMED(3, 7, 20), TIMED(8, 0, 999)));
}

static void assert_runs(u64 runs)
{
	assert_int_equal(weight_at(0), 2 * 4 * runs);
	assert_int_equal(weight_at(5), 2 * runs);
	assert_int_equal(weight_at(7), 2 * 2 * runs);
	assert_int_equal(hs_vector_unit(profile, last.stream), HS_UNIT_INSTRUCTIONS);
}

static void confirm_the_loop(void)
{
	sample_at(BASE, STACK(JUMP(3, 7), JUMP(8, 0), JUMP(8, 0)));
}

TEST(blocks_are_weighed_by_instructions_whatever_was_counted)
{
	static const struct {
		enum hs_unit unit;
		u64 amount;
	} cases[] = { { HS_UNIT_TAKEN_BRANCHES, 3 },
		      { HS_UNIT_BRANCHES, 4 },
		      { HS_UNIT_CYCLES, 100 } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		start(cases[i].unit, PERF_SAMPLE_BRANCH_ANY);
		confirm_the_loop();
		sample_two_turns();
		assert_runs(PERIOD / cases[i].amount);
	}
}

TEST(an_instruction_sample_shares_its_period_with_the_code_up_to_its_ip)
{
	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	confirm_the_loop();
	sample_two_turns();
	assert_int_equal(weight_at(0), PERIOD / 15 * 9);
	assert_int_equal(weight_at(5), PERIOD / 15 * 2);
	assert_int_equal(weight_at(7), PERIOD / 15 * 4);
}

/* Runs of one-instruction ranges take turns with runs of 100-instruction ranges. */
TEST(long_blocks_do_not_inflate_their_neighbours)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	double short_weight = 0, samples = 20000;

	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	for (int i = 0; i < samples; i++) {
		int place = g_rand_int_range(random, 0, 10 + 2 * 100);
		int range = place < 10 ? place : 10 + (place - 10) / 100;
		struct hwsamp_branch stack[32];

		for (int depth = 0; depth < 32; depth++) {
			int to = (range + 36 - depth) % 12, from = (to + 11) % 12;

			stack[depth] = (struct hwsamp_branch){ OTHER + 0x1000 * from +
								       (from < 10 ? 0 : 4 * 99),
							       OTHER + 0x1000 * to, 0 };
		}
		sample_at(stack[0].to + (place < 10 ? 0 : 4 * ((place - 10) % 100)), stack, 32);
		for (int j = 0; j < 10; j++)
			short_weight += weight_at(0x1000 * j);
	}
	assert_near(short_weight / samples / PERIOD, 10.0 / 210, 0.001);
}

TEST(ranges_that_the_code_rules_out_leave_the_ip)
{
	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	sample_at(BASE + 6, STACK(JUMP(13, 0), JUMP(12, 7), /* through the return */
				  JUMP(8, 11))); /* to the middle of an instruction */
	assert_int_equal(profile->branches.totals.impossible, 2);
	assert_int_equal(last.vector_size, 1);
	assert_int_equal(weight_at(5), PERIOD);
}

TEST(wrong_path_entries_anywhere_in_a_stack_change_nothing)
{
	const struct hwsamp_branch wrong = { BASE + 3, BASE + 7, PERF_BR_SPEC_WRONG_PATH << 24 };

	for (u32 place = 0; place <= 3; place++) {
		struct hwsamp_branch stack[] = { JUMP(8, 0), JUMP(8, 0), JUMP(13, 0), {} };

		memmove(stack + place + 1, stack + place, (3 - place) * sizeof(*stack));
		stack[place] = wrong;
		start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
		confirm_the_loop();
		sample_at(BASE + 3, stack, G_N_ELEMENTS(stack));
		assert_int_equal(profile->branches.totals.wrong_path_entries, 1);
		assert_int_equal(profile->branches.stack.taken_count, 3);
		assert_int_equal(weight_at(0), PERIOD / 20 * 12);
		assert_int_equal(weight_at(5), PERIOD / 20 * 4);
	}
}

TEST(a_stack_of_the_interrupt_handler_leaves_the_ip)
{
	const u64 handler = UINT64_C(0xffffffff81000000);

	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	sample_at(BASE + 6, STACK({ handler + 40, handler, 1 }, { handler + 20, handler + 30, 1 }));
	assert_int_equal(profile->branches.totals.handler_stacks, 1);
	assert_int_equal(profile->branches.stack.mispredict_count, 0);
	assert_int_equal(weight_at(5), PERIOD);

	const u64 retired = PERF_BR_NON_SPEC_CORRECT_PATH << 24, elsewhere = handler + (1 << 20);

	sample_at(elsewhere, STACK({ handler + 40, handler, retired },
				   { handler + 20, handler + 30, retired }));
	assert_int_equal(weight_at(elsewhere), PERIOD);
	sample_at(handler + 8, STACK({ handler + 40, handler, retired },
				     { handler + 20, handler + 30, retired }));
	assert_int_equal(profile->branches.totals.handler_stacks, 2);
}

TEST(a_guests_code_is_an_object_of_its_own)
{
	start(HS_UNIT_INSTRUCTIONS, 0);
	sample_at(HS_GUEST_IP, NULL, 0);
	assert_string_equal(last.site->image->key.name, "[guest]");
}

TEST(a_repeated_newest_entry_counts_once_the_loop_is_known)
{
	start(HS_UNIT_TAKEN_BRANCHES, PERF_SAMPLE_BRANCH_ANY);
	sample_at(BASE, STACK(JUMP(8, 0), JUMP(8, 0), JUMP(3, 7)));
	assert_int_equal(profile->branches.totals.duplicates, 1);
	assert_int_equal(weight_at(5), 0);
	sample_at(BASE, STACK(JUMP(8, 0), JUMP(8, 0), JUMP(8, 0)));
	sample_at(BASE, STACK(JUMP(8, 0), JUMP(8, 0), JUMP(3, 7)));
	assert_int_equal(profile->branches.totals.duplicates, 1);
	assert_int_equal(weight_at(5), PERIOD / 2 * 2);
}

TEST(call_stacks_have_no_ranges_and_selections_no_vectors)
{
	for (int is_call_stack = 0; is_call_stack < 2; is_call_stack++) {
		start(HS_UNIT_CYCLES,
		      is_call_stack ? PERF_SAMPLE_BRANCH_CALL_STACK : PERF_SAMPLE_BRANCH_ANY_CALL);
		sample_at(BASE + 5, STACK(JUMP(3, 7), JUMP(8, 0)));
		g_autoptr(GArray) ranges = hs_hot_ranges(profile);

		assert_int_equal(profile->branches.totals.entries, 2);
		assert_int_equal(ranges->len, !is_call_stack);
		assert_int_equal(weight_at(5), PERIOD);
	}
}

TEST(a_new_mapping_gives_old_addresses_new_ranges)
{
	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	sample_at(BASE + 8, STACK(JUMP(3, 7), JUMP(8, 0)));
	map(BASE, "/c");
	sample_at(BASE + 8, STACK(JUMP(3, 7), JUMP(8, 0)));
	g_autoptr(GArray) ranges = hs_hot_ranges(profile);

	assert_int_equal(ranges->len, 2);
	assert_string_equal(g_array_index(ranges, struct hs_range_count, 1).object, "/c");
}

TEST(each_epoch_restates_the_mappings_of_all_branch_addresses)
{
	start(HS_UNIT_INSTRUCTIONS, PERF_SAMPLE_BRANCH_ANY);
	profile->skips_vectors = true;
	for (u32 round = 0; round < 4; round++) {
		profile->epoch = 1 + round / 2;
		sample_at(BASE, STACK({ OTHER + 9, BASE, 0 }, { BASE + 13, OTHER, 0 }));
		assert_int_equal(profile->first_used_mappings->len, round % 2 ? 0 : 2);
		assert_int_equal(profile->first_used_sites->len, round % 2 ? 0 : 4);
	}
}

TEST(data_sources_of_old_and_new_kernels_are_named)
{
	const u64 hit = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT),
		  remote = PERF_MEM_S(REMOTE, REMOTE);
	const struct {
		u64 word;
		const char *name;
	} cases[] = {
		{ hit | PERF_MEM_S(LVL, L2), "L2" },
		{ hit | PERF_MEM_S(LVL, REM_RAM1), "remote DRAM" },
		{ hit | PERF_MEM_S(LVLNUM, NA) | PERF_MEM_S(LVL, LOC_RAM), "DRAM" },
		{ hit | PERF_MEM_S(LVLNUM, RAM) | remote, "remote DRAM" },
		{ hit | PERF_MEM_S(LVLNUM, ANY_CACHE) | remote | PERF_MEM_S(SNOOP, HITM),
		  "remote cache" },
		{ hit | PERF_MEM_S(LVLNUM, L3) | PERF_MEM_S(SNOOP, HITM), "other core" },
		{ hit | PERF_MEM_S(LVLNUM, CXL), "far memory" },
		{ PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVLNUM, L3), "unknown" },
		{ 0, "unknown" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(hs_load_source_name(hs_load_source_of(cases[i].word)),
				    cases[i].name);
}

TEST(latency_is_of_the_loads_that_have_one)
{
	struct hs_sample sample = { .flags = HWSAMP_SAMPLE_WEIGHT | HWSAMP_SAMPLE_DATA_SOURCE,
				    .data_source = PERF_MEM_S(OP, LOAD) };
	struct hs_interval interval = {};
	struct hs_load_summary summary;

	for (u64 latency = 0; latency <= 100; latency++) {
		sample.weight = (u64)0xffff << 32 | latency;
		hs_loads_tally(&interval, &sample, 0);
	}
	sample.data_source = PERF_MEM_S(OP, STORE);
	hs_loads_tally(&interval, &sample, 0);
	hs_load_summary_of(&interval, &summary);
	assert_int_equal(summary.all.samples, 101);
	assert_near(hs_load_mean_cycles(&summary.all), 50.5, 0);
	assert_int_equal(summary.median_cycles, 50);
	assert_int_equal(summary.p99_cycles, 99);
	hs_interval_release(&interval);
}

#define CASE(name) cmocka_unit_test_teardown(name, release)

RUN_TESTS(CASE(pairs_are_put_in_the_first_class_that_fits),
	  CASE(blocks_are_weighed_by_instructions_whatever_was_counted),
	  CASE(an_instruction_sample_shares_its_period_with_the_code_up_to_its_ip),
	  CASE(long_blocks_do_not_inflate_their_neighbours),
	  CASE(ranges_that_the_code_rules_out_leave_the_ip),
	  CASE(wrong_path_entries_anywhere_in_a_stack_change_nothing),
	  CASE(a_stack_of_the_interrupt_handler_leaves_the_ip),
	  CASE(a_guests_code_is_an_object_of_its_own),
	  CASE(a_repeated_newest_entry_counts_once_the_loop_is_known),
	  CASE(call_stacks_have_no_ranges_and_selections_no_vectors),
	  CASE(a_new_mapping_gives_old_addresses_new_ranges),
	  CASE(each_epoch_restates_the_mappings_of_all_branch_addresses),
	  CASE(data_sources_of_old_and_new_kernels_are_named),
	  CASE(latency_is_of_the_loads_that_have_one))
