#include "capture/counters/counters.h"

#include <signal.h>

#include "base/clock.h"
#include "capture/counters/collector.h"

/* Turns vary by this share, so as not to fall in step with a periodic program. */
#define TURN_JITTER 0.25

struct counters {
	struct hs_feed feed;
	const struct hs_feed_setup *setup;
	struct hs_note note;
	struct hs_counter_rotation rotation;

	GThread *rotator;
	gint64 first_turn_end;
	GMutex lock; /* guards what follows, and the collector's insides */
	GCond stop_asked;
	bool stopping;
	struct hs_collector *collector; /* NULL if nothing is counted */
};

static int open_feed(const struct hs_feed_setup *setup, struct hs_feed **out,
		     struct hs_err *err G_GNUC_UNUSED)
{
	struct counters *counters = g_new0(struct counters, 1);

	counters->setup = setup;
	g_mutex_init(&counters->lock);
	g_cond_init(&counters->stop_asked);
	*out = &counters->feed;
	return 0;
}

static void close_collector(struct counters *counters)
{
	if (counters->collector)
		counters->collector->ops->close(counters->collector);
	g_clear_pointer(&counters->collector, g_free);
}

static int open_collector(struct counters *counters, const struct hs_collector_ops *ops,
			  struct hs_err *err)
{
	counters->collector = g_malloc0(ops->size);
	*counters->collector =
		(struct hs_collector){ ops, counters->rotation.set, counters->setup };
	int ret = ops->open(counters->collector, err);

	if (ret)
		close_collector(counters);
	return ret;
}

int hs_counters_prepare(struct hs_feed *feed, const struct hs_counter_rotation *rotation,
			struct hs_err *err)
{
	struct counters *counters = (struct counters *)feed;

	counters->rotation = *rotation;
	if (rotation->may_use_bpf && !open_collector(counters, &hs_cpu_collector, err))
		return 0;
	return open_collector(counters, &hs_task_collector, err);
}

void hs_counters_announce(struct hs_feed *feed, struct hs_note note)
{
	((struct counters *)feed)->note = note;
}

/* Returns the time at which the turn ends, as GLib counts it. */
static gint64 begin_turn(struct counters *counters)
{
	guint groups[HS_MAX_LANES];

	counters->rotation.choose(counters->rotation.context, groups);
	u64 turn_ns = counters->collector->ops->turn(counters->collector, groups);

	return g_get_monotonic_time() +
	       turn_ns / 1e3 * g_random_double_range(1 - TURN_JITTER, 1 + TURN_JITTER);
}

static void *rotate(void *data)
{
	struct counters *counters = data;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counters->lock);

	for (gint64 end = counters->first_turn_end; !counters->stopping;)
		if (!g_cond_wait_until(&counters->stop_asked, &counters->lock, end))
			end = begin_turn(counters);
	counters->collector->ops->turn(counters->collector, NULL);
	return NULL;
}

/* Signals stay with the main thread, whose sleep they have to end. */
static void start_rotating(struct counters *counters)
{
	sigset_t all, usual;

	counters->first_turn_end = begin_turn(counters);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	counters->rotator = g_thread_new("hwsamp-counters", rotate, counters);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static void stop_rotating(struct counters *counters)
{
	if (!counters->rotator)
		return;
	g_mutex_lock(&counters->lock);
	counters->stopping = true;
	g_cond_signal(&counters->stop_asked);
	g_mutex_unlock(&counters->lock);
	g_thread_join(g_steal_pointer(&counters->rotator));
}

static void run(struct hs_feed *feed, bool running)
{
	struct counters *counters = (struct counters *)feed;

	if (!running) {
		stop_rotating(counters);
		return;
	}
	hs_merger_add(counters->setup->sink->merger, &(struct hs_event){ .type = HS_EVENT_NOTE,
									 .cpu = HS_NO_CPU,
									 .time_ns = hs_now_ns(),
									 .note = counters->note });
	if (counters->collector)
		start_rotating(counters);
}

static void drain(struct hs_feed *feed)
{
	struct counters *counters = (struct counters *)feed;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counters->lock);

	if (counters->collector)
		counters->collector->ops->drain(counters->collector);
}

static int cpu_came_online(struct hs_feed *feed, int cpu, struct hs_err *err G_GNUC_UNUSED)
{
	struct counters *counters = (struct counters *)feed;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counters->lock);

	if (counters->collector && counters->collector->ops->cpu_came_online)
		counters->collector->ops->cpu_came_online(counters->collector, cpu);
	return 0;
}

void hs_counters_task_is_busy(struct hs_feed *feed, u32 pid, u32 tid)
{
	struct counters *counters = (struct counters *)feed;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counters->lock);

	if (counters->collector->ops->task_is_busy)
		counters->collector->ops->task_is_busy(counters->collector, pid, tid);
}

static void close_feed(struct hs_feed *feed)
{
	struct counters *counters = (struct counters *)feed;

	stop_rotating(counters);
	close_collector(counters);
	g_mutex_clear(&counters->lock);
	g_cond_clear(&counters->stop_asked);
	g_free(counters);
}

const struct hs_feed_ops hs_counters_feed = {
	.name = "counters",
	.open = open_feed,
	.run = run,
	.drain = drain,
	.cpu_came_online = cpu_came_online,
	.close = close_feed,
};
