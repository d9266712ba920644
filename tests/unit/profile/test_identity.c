#include "capture/host/cpus.h"
#include "hotspots/summary.h"
#include "profile/container.h"
#include "synthetic.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define PAGES 64

static const char *object_at(struct hs_aggregator *read, const struct hs_task *task, u64 address)
{
	return hs_profile_site(read->profile, (struct hs_task *)task, address)->image->key.name;
}

TEST(a_pid_that_is_reused_with_no_fork_in_sight_is_a_new_process)
{
	struct synthetic recording = synthetic_begin();

	synthetic_add(&recording, EVENT(TASK, 7, .task = { 100, "old" }));
	synthetic_add(&recording, EVENT(MAP, 7, .map = { 0x1000, 0x1000, 0, "/old" }));
	synthetic_add(&recording, EVENT(TASK, 7, .task = { 100, "renamed" }));
	synthetic_add(&recording, EVENT(TASK, 7, .task = { 200, "new" }));
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(contents, NULL);
	const GQueue *all = &read->profile->tasks.all;

	assert_int_equal(all->length, 2);
	assert_string_equal(object_at(read, all->head->data, 0x1000), "/old");
	assert_string_equal(object_at(read, all->tail->data, 0x1000), HS_UNKNOWN_NAME);
}

TEST(execs_from_threads_whose_siblings_never_exit_leave_the_table_flat)
{
	struct synthetic recording = synthetic_begin();

	for (u32 tid = 8; tid < 3000; tid++) {
		synthetic_add(&recording, (struct hs_event){ HS_EVENT_FORK, .pid = 7, .tid = tid,
							     .fork = { 7, 7 } });
		if (tid % 3 == 0)
			synthetic_add(&recording, EVENT(COMM, 7, .comm = { "next", true }));
		recording.time_ns += HS_NS_PER_S / 10;
	}
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(
		contents, &(struct hs_aggregator_options){ .history_ns = HS_NS_PER_S });

	assert_in_range(read->profile->tasks.all.length, 1, 30);
}

TEST(samples_of_reaped_threads_do_not_keep_their_processes)
{
	struct synthetic recording = synthetic_begin();

	for (u32 pid = 8; pid < 3000; pid++) {
		synthetic_add(&recording, EVENT(FORK, pid, .fork = { 7, 7 }));
		synthetic_add(&recording,
			      (struct hs_event){ HS_EVENT_SAMPLE, .pid = pid, .tid = -1 });
		synthetic_add(&recording, EVENT(EXIT, pid, .restated = false));
		recording.time_ns += HS_NS_PER_S / 10;
	}
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(
		contents, &(struct hs_aggregator_options){ .history_ns = HS_NS_PER_S });

	assert_int_equal(read->profile->samples, 2992);
	assert_in_range(read->profile->tasks.all.length, 1, 60);
}

TEST(the_newest_mapping_of_each_address_wins)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct hs_address_space space = {}, copy = {};
	u64 offsets[PAGES] = {}; /* 0 where nothing is mapped */

	for (u64 round = 1; round < 500; round++) {
		u64 start = g_rand_int_range(random, 0, PAGES);
		u64 size = g_rand_int(random) % (round % 9 ? 4 : PAGES);
		u64 end = MIN(start + size, PAGES);

		hs_address_space_map(&space,
				     &(struct hs_mapping){ start, end, .offset = round << 8 });
		for (u64 page = start; page < end; page++)
			offsets[page] = (round << 8) + page - start;
		hs_address_space_copy(&copy, &space);
		for (u64 page = 0; page < PAGES; page++) {
			const struct hs_mapping *found =
				hs_address_space_find(round % 2 ? &space : &copy, page);

			assert_int_equal(found ? found->offset + page - found->start : 0,
					 offsets[page]);
		}
	}
	assert_null(hs_address_space_find(&space, UINT64_MAX));
	hs_address_space_clear(&space);
	hs_address_space_clear(&copy);
}

TEST(containers_are_told_by_their_cgroups)
{
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", ID },
		{ "/docker/" ID "/init.scope", ID },
		{ "/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-" ID ".scope", ID },
		{ "/machine.slice/libpod-" ID ".scope/container", ID },
		{ "/lxc.payload.web.example/system.slice/ssh.service", "web.example" },
		{ "/lxc.payload.outer/docker/" ID, ID },
		{ "/machine.slice/systemd-nspawn@build.service/payload", "build" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "pidns-9" },
		{ "/system.slice/docker.service", "pidns-9" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(hs_container_of(cases[i][0], 9), cases[i][1]);
	assert_null(hs_container_of("/user.slice", 0));
	assert_true(hs_container_is_called(ID, "0123456789AB"));
	assert_false(hs_container_is_called("web2", "web"));
}

TEST(lists_of_cpus_may_have_gaps)
{
	g_autoptr(GArray) cpus = hs_cpus_parse("0-2,16-17,255-256,4095");
	const int wanted[] = { 0, 1, 2, 16, 17, 255, 256, 4095 };

	assert_int_equal(cpus->len, G_N_ELEMENTS(wanted));
	assert_memory_equal(cpus->data, wanted, sizeof(wanted));
}

RUN_TESTS(cmocka_unit_test(a_pid_that_is_reused_with_no_fork_in_sight_is_a_new_process),
	  cmocka_unit_test(execs_from_threads_whose_siblings_never_exit_leave_the_table_flat),
	  cmocka_unit_test(samples_of_reaped_threads_do_not_keep_their_processes),
	  cmocka_unit_test(the_newest_mapping_of_each_address_wins),
	  cmocka_unit_test(containers_are_told_by_their_cgroups),
	  cmocka_unit_test(lists_of_cpus_may_have_gaps))
