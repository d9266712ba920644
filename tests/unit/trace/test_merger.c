#include "unit.h"

#include "trace/merger.h"

enum {
	RINGS = 9,
	ROUNDS = 200,
	ROUND_NS = 1000
};

/* The pid numbers the events in order of arrival. */
static void add_comm(struct hs_merger *merger, u64 time_ns, u32 arrival)
{
	g_autofree char *name = g_strnfill(arrival % 1000 == 1 ? 100000 : arrival % 9, 'x');

	hs_merger_add(merger, &(struct hs_event){ .type = HS_EVENT_COMM,
						  .pid = arrival,
						  .time_ns = time_ns,
						  .comm.name = name });
}

static u32 take_in_order(struct hs_merger *merger, u64 limit_ns, struct hs_event *last)
{
	u32 taken = 0;

	for (const struct hs_event *event; (event = hs_merger_next(merger, limit_ns)); taken++) {
		assert_in_range(event->time_ns, last->time_ns, limit_ns);
		assert_true(event->time_ns > last->time_ns || event->pid > last->pid);
		assert_int_equal(strlen(event->comm.name),
				 event->pid % 1000 == 1 ? 100000 : event->pid % 9);
		*last = *event;
	}
	return taken;
}

TEST(rings_come_out_in_time_order_and_ties_as_they_came)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	hs_auto(hs_merger) struct hs_merger *merger = hs_merger_new();
	struct hs_event last = {};
	u32 added = 0, taken = 0;

	for (u64 round = 1; round <= ROUNDS; round++) {
		for (int ring = 0; ring < RINGS; ring++)
			for (u64 offset = 0;
			     (offset += 10 * g_rand_int_range(random, 0, 20)) < ROUND_NS;)
				add_comm(merger, round * ROUND_NS + offset, ++added);
		taken += take_in_order(merger, round * ROUND_NS - ROUND_NS / 2, &last);
	}
	assert_int_equal(taken + take_in_order(merger, UINT64_MAX, &last), added);
	assert_int_equal(hs_merger_take_late_count(merger), 0);
}

TEST(a_late_event_is_kept_and_counted)
{
	hs_auto(hs_merger) struct hs_merger *merger = hs_merger_new();

	add_comm(merger, 50, 2);
	assert_null(hs_merger_next(merger, 49));
	assert_non_null(hs_merger_next(merger, 50));
	add_comm(merger, 20, 3);
	assert_int_equal(hs_merger_next(merger, 50)->time_ns, 50);
	assert_int_equal(hs_merger_take_late_count(merger), 1);
	assert_int_equal(hs_merger_take_late_count(merger), 0);
}

RUN_TESTS(cmocka_unit_test(rings_come_out_in_time_order_and_ties_as_they_came),
	  cmocka_unit_test(a_late_event_is_kept_and_counted))
