#include "profile/switches.h"
#include "unit.h"

#define TID 7

struct run {
	struct hs_tasks tasks;
	struct hs_switches *switches;
	struct hs_wall_time sum;
	u64 by_ip[3], cut_ns; /* blocked time */
	u32 events;
};

static void add(void *context, const struct hs_event *event)
{
	const struct hs_wall_times *times = &event->wall_time;
	struct run *run = context;

	hs_wall_time_add(&run->sum, &(struct hs_wall_time){ times->running_ns, times->waiting_ns,
							    times->blocked_ns });
	run->by_ip[times->stack.count ? times->stack.addresses[0] : 0] += times->blocked_ns;
	run->cut_ns += times->is_cut ? times->blocked_ns : 0;
	run->events++;
}

static void begin(struct run *run)
{
	*run = (struct run){};
	hs_tasks_init(&run->tasks);
	run->switches = hs_switches_new(&run->tasks, true, add, run);
}

static void end(struct run *run, u64 time_ns)
{
	hs_switches_settle(run->switches, time_ns, true);
	hs_switches_free(run->switches);
	hs_tasks_release(&run->tasks);
}

static void take(struct run *run, u64 time_ns, struct hs_event event)
{
	event.pid = event.tid = TID;
	event.time_ns = time_ns;
	if (!hs_switches_take(run->switches, &event))
		hs_tasks_update(&run->tasks, &event);
}

static void turn(struct run *run, u64 time_ns, enum hs_switch_kind kind)
{
	take(run, time_ns, (struct hs_event){ .type = HS_EVENT_SWITCH, .task_switch.kind = kind });
}

/* With @ip 0, its stack is lost. */
static void block(struct run *run, u64 time_ns, u64 ip)
{
	if (ip)
		take(run, time_ns,
		     (struct hs_event){ .sample = { .ip = ip, .flags = HS_SAMPLE_BLOCKS } });
	turn(run, time_ns, HS_SWITCH_BLOCKED);
}

TEST(a_random_life_is_accounted_for_to_the_nanosecond)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct hs_wall_time truth = {};
	u64 now = 1000, by_ip[3] = {};
	struct run run;

	begin(&run);
	take(&run, now, (struct hs_event){ .type = HS_EVENT_FORK });
	for (int i = 0; i < 2000; i++) {
		u64 waits = g_rand_int(random), runs = g_rand_int(random),
		    sleeps = g_rand_int(random);
		u64 ip = g_rand_int_range(random, 0, 3);

		turn(&run, now += waits, HS_SWITCH_IN);
		hs_switches_settle(run.switches, now + runs / 2, false);
		if (g_rand_boolean(random)) {
			block(&run, now += runs, ip);
			hs_switches_settle(run.switches, now + sleeps / 2, false);
			turn(&run, now += sleeps, HS_SWITCH_WOKEN);
		} else {
			turn(&run, now += runs, HS_SWITCH_PREEMPTED);
			sleeps = 0;
		}
		hs_wall_time_add(&truth, &(struct hs_wall_time){ runs, waits, sleeps });
		by_ip[ip] += sleeps;
	}
	take(&run, now, (struct hs_event){ .type = HS_EVENT_EXIT });
	block(&run, now + 1, 1); /* its last switch, which only whole CPUs see */
	end(&run, now + HS_NS_PER_S);
	assert_memory_equal(&run.sum, &truth, sizeof(truth));
	assert_memory_equal(run.by_ip, by_ip, sizeof(by_ip));
	assert_int_equal(run.cut_ns, by_ip[0]);
}

TEST(time_around_a_lost_switch_is_not_guessed)
{
	struct run run;

	begin(&run);
	turn(&run, 100, HS_SWITCH_IN);
	turn(&run, 200, HS_SWITCH_IN);
	block(&run, 210, 1);
	block(&run, 300, 2);
	end(&run, 305);
	assert_memory_equal(&run.sum, (&(struct hs_wall_time){ 10, 0, 5 }), sizeof(run.sum));
	assert_int_equal(run.by_ip[2], 5);
}

TEST(a_long_sleep_is_told_of_ever_more_seldom_and_a_stranger_never)
{
	struct run run;

	begin(&run);
	block(&run, 0, 1);
	for (u64 second = 1; second <= 3600; second++)
		hs_switches_settle(run.switches, second * HS_NS_PER_S, false);
	end(&run, 3601 * HS_NS_PER_S);
	assert_int_equal(run.by_ip[1], 3601 * HS_NS_PER_S);
	assert_in_range(run.events, 20, 50);

	begin(&run);
	take(&run, 1, (struct hs_event){ .type = HS_EVENT_FORK });
	end(&run, 100);
	assert_int_equal(run.events, 0);
}

RUN_TESTS(cmocka_unit_test(a_random_life_is_accounted_for_to_the_nanosecond),
	  cmocka_unit_test(time_around_a_lost_switch_is_not_guessed),
	  cmocka_unit_test(a_long_sleep_is_told_of_ever_more_seldom_and_a_stranger_never))
