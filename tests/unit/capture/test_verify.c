/* What real CPUs do to samples of the known loop, and the emulated PMU does not. */
#include <linux/perf_event.h>

#include "capture/verify/tally.h"
#include "unit.h"

#define JUMP(index)                                             \
	{                                                       \
		loop.jumps[index].from, loop.jumps[index].to, 0 \
	}
#define KERNEL 0xffffffff81000000
#define WRONG_PATH ((u64)PERF_BR_SPEC_WRONG_PATH << 24)

static void expect_score(const struct hwsamp_branch *branches, u32 count, u64 right, u64 total)
{
	const struct hs_known_loop loop = hs_known_loop();
	struct hs_sample sample = { .ip = loop.start, .branches = branches, .branch_count = count };
	struct hs_loop_tally tally = {};

	hs_tally_instruction_sample(&tally, &loop, &sample);
	assert_int_equal(tally.branches.right, right);
	assert_int_equal(tally.branches.total, total);
}

TEST(quirks_of_sound_cpus_are_no_faults)
{
	const struct hs_known_loop loop = hs_known_loop();
	const struct hwsamp_branch repeated_newest[] = { JUMP(2), JUMP(2), JUMP(1), JUMP(0) };
	const struct hwsamp_branch interrupted[] = {
		JUMP(0), { KERNEL, loop.start, 0 }, JUMP(1), {}
	};
	const struct hwsamp_branch speculated[] = {
		JUMP(1), { loop.start + 1, loop.start, WRONG_PATH }, JUMP(0), JUMP(2)
	};

	expect_score(repeated_newest, 4, 3, 3);
	expect_score(interrupted, 4, 2, 2);
	expect_score(speculated, 4, 3, 3);
}

TEST(branches_out_of_order_or_missing_are_faults)
{
	const struct hs_known_loop loop = hs_known_loop();
	const struct hwsamp_branch oldest_first[] = { JUMP(0), JUMP(1), JUMP(2), JUMP(0) };
	const struct hwsamp_branch conditional_only[] = { JUMP(2), JUMP(2), JUMP(2), JUMP(2) };

	expect_score(oldest_first, 4, 1, 4);
	expect_score(conditional_only, 4, 1, 3);
}

TEST(the_address_of_the_other_load_is_a_fault)
{
	const struct hs_known_loop loop = hs_known_loop();
	struct hs_sample sample = { .ip = loop.loads[0].ip,
				    .address = loop.loads[1].address,
				    .flags = HWSAMP_SAMPLE_EXACT | HWSAMP_SAMPLE_ADDRESS };
	struct hs_loop_tally tally = {};

	hs_tally_load_sample(&tally, &loop, &sample);
	assert_int_equal(tally.load_ips.right, 1);
	assert_int_equal(tally.load_addresses.total, 1);
	assert_int_equal(tally.load_addresses.right, 0);
}

RUN_TESTS(cmocka_unit_test(quirks_of_sound_cpus_are_no_faults),
	  cmocka_unit_test(branches_out_of_order_or_missing_are_faults),
	  cmocka_unit_test(the_address_of_the_other_load_is_a_fault))
