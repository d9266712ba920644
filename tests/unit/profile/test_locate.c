/* The cache of sites never changes an answer, whatever happens to tasks and mappings. */
#include "unit.h"

#include "profile/profile.h"
#include "synthetic.h"

#define BASE 0x400000
#define SPAN 2048
#define FUNCTION_BYTES 100
#define KERNEL_BASE UINT64_C(0xffffffff81000000)

static const char *const paths[] = { "/a", "/b", "//anon" };

static struct hs_attribution add(struct hs_profile *profile, struct hs_event event)
{
	struct hs_attribution attribution;

	hs_profile_add(profile, &event, &attribution);
	return attribution;
}

static void change_something(struct hs_profile *profile, GRand *random, u32 pid)
{
	int choice = g_rand_int_range(random, 0, 10);

	if (choice == 0)
		add(profile, EVENT(COMM, pid, .comm = { "other", true }));
	else if (choice == 1)
		add(profile, EVENT(FORK, pid, .fork = { pid % 3 + 1, pid % 3 + 1 }));
	else
		add(profile, EVENT(MAP, pid,
				   .map = { .start = BASE + g_rand_int_range(random, 0, SPAN),
					    .size = g_rand_int_range(random, 1, SPAN),
					    .offset = g_rand_int_range(random, 0, SPAN),
					    .path = paths[g_rand_int_range(random, 0, 3)] }));
}

static void compare_with_uncached(bool by_function)
{
	hs_auto(hs_profile) struct hs_profile *profile = hs_profile_new(HS_CODE_RECORDED, NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	u32 in_functions = 0;

	profile->sites.skips_blocks = by_function;
	for (u64 start = 0; start < SPAN; start += FUNCTION_BYTES + 7)
		add(profile,
		    EVENT(CODE, 0,
			  .code = { "/a", .start = start, .size = FUNCTION_BYTES, .name = "f" }));
	for (int i = 0; i < 100000; i++) {
		u32 pid = g_rand_int_range(random, 1, 4);
		u64 ip = (i % 16 ? BASE : KERNEL_BASE) + g_rand_int_range(random, 0, SPAN);

		if (i % 500 == 0)
			change_something(profile, random, pid);
		struct hs_attribution found = add(profile, EVENT(SAMPLE, pid, .sample.ip = ip));
		const struct hs_site *site = hs_profile_site(profile, found.task, ip);
		bool is_rounded = by_function && hs_site_function(site);

		assert_int_equal(found.site->id, is_rounded ? site->function_id : site->id);
		in_functions += hs_site_function(site) != NULL;
	}
	assert_true(in_functions > 1000);
}

TEST(a_sample_counts_for_the_site_of_its_address)
{
	compare_with_uncached(false);
}

TEST(without_blocks_a_sample_counts_for_the_start_of_its_function)
{
	compare_with_uncached(true);
}

RUN_TESTS(cmocka_unit_test(a_sample_counts_for_the_site_of_its_address),
	  cmocka_unit_test(without_blocks_a_sample_counts_for_the_start_of_its_function))
