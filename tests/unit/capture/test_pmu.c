#include "capture/pmu/pmu.h"
#include "mock_sysfs.h"
#include "unit.h"

TEST(hybrid_cores_are_listed_with_their_cpus)
{
	const char *sysfs = mock_sysfs_alder_lake();
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(sysfs);
	struct perf_event_attr attr;

	assert_int_equal(cores->len, 2);
	const struct hs_pmu *big = cores->pdata[0], *small = cores->pdata[1];

	assert_string_equal(big->name, "cpu_core");
	for (int cpu = 0; cpu < 10; cpu++) {
		assert_int_equal(hs_pmu_serves(big, cpu), cpu < 4 || cpu == 8);
		assert_int_equal(hs_pmu_serves(small, cpu), cpu >= 4 && cpu < 8);
	}
	hs_pmu_encode_generic(small, PERF_COUNT_HW_INSTRUCTIONS, &attr);
	assert_int_equal(attr.config, 0xa00000001);
}

TEST(later_terms_replace_those_of_an_event)
{
	const char *sysfs = mock_sysfs_skylake();
	hs_auto(hs_pmu) struct hs_pmu *pmu = hs_pmu_find(sysfs, "cpu");
	struct perf_event_attr attr;
	struct hs_err err;

	assert_int_equal(hs_pmu_encode(pmu, "mem-loads, ldlat=28,inv,cmask=0X10", &attr, &err), 0);
	assert_int_equal(attr.type, PERF_TYPE_RAW);
	assert_int_equal(attr.config, 0x108001cd);
	assert_int_equal(attr.config1, 28);
	assert_int_equal(hs_pmu_encode(pmu, "umask=256", &attr, &err), -ERANGE);
	assert_int_equal(hs_pmu_encode(pmu, "umask=-1", &attr, &err), -EINVAL);
	assert_int_equal(hs_pmu_encode(pmu, "../type", &attr, &err), -ENOENT);
}

TEST(amd_event_codes_spill_into_the_upper_half)
{
	const char *sysfs = mock_sysfs_zen4();
	hs_auto(hs_pmu) struct hs_pmu *pmu = hs_pmu_find(sysfs, "cpu");
	struct perf_event_attr attr;
	struct hs_err err;

	assert_int_equal(hs_pmu_encode(pmu, "event=0x1a0,umask=0x1e", &attr, &err), 0);
	assert_int_equal(attr.config, 0x100001ea0);
}

RUN_TESTS(cmocka_unit_test(hybrid_cores_are_listed_with_their_cpus),
	  cmocka_unit_test(later_terms_replace_those_of_an_event),
	  cmocka_unit_test(amd_event_codes_spill_into_the_upper_half))
