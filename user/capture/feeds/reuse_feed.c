/* A second client of the module, whose timer only finds the threads to watch. */
#include <sys/ioctl.h>

#include "capture/feeds/reuse.h"
#include "capture/pmu/perf_open.h"

#define FINDING_PERIOD_NS (4 * HS_NS_PER_MS)
#define RING_BYTES (1 << 20) /* a third of a second, if every sample evicts another */

struct reuse_feed {
	struct hs_feed feed;
	struct hs_sampling finder;
	const struct hs_scope *scope;
	struct hs_feed *client;
};

static int open_feed(const struct hs_feed_setup *setup, struct hs_feed **out, struct hs_err *err)
{
	struct reuse_feed *reuse = g_new0(struct reuse_feed, 1);
	struct hs_feed_setup own = *setup;

	*out = &reuse->feed;
	reuse->scope = setup->scope;
	reuse->finder.events[reuse->finder.count++] = (struct hs_sampled_event){
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_CPU_CLOCK,
			  .sample_period = FINDING_PERIOD_NS,
			  .exclude_kernel = 1 },
		.stream.name = "cpu-clock",
	};
	own.sampling = &reuse->finder;
	own.ring_bytes = MAX(own.ring_bytes, RING_BYTES);
	return hs_kmod_source.open(&own, &reuse->client, err);
}

static struct hs_feed *client_of(struct hs_feed *feed)
{
	return ((struct reuse_feed *)feed)->client;
}

static void run(struct hs_feed *feed, bool running)
{
	hs_kmod_source.run(client_of(feed), running);
}

static void drain(struct hs_feed *feed)
{
	hs_kmod_source.drain(client_of(feed));
}

static void close_feed(struct hs_feed *feed)
{
	hs_kmod_source.close(client_of(feed));
	g_free(feed);
}

static const struct hs_feed_ops reuse_ops = {
	.name = "reuse", .open = open_feed, .run = run, .drain = drain, .close = close_feed
};

/* At once, so that none of its accesses are missed and a refusal can be explained. */
static int watch_thread(int fd, s32 tid, struct hs_err *err)
{
	if (!ioctl(fd, HWSAMP_IOC_WATCH_THREAD, &tid) || errno == ESRCH)
		return 0;
	if (errno == ENOSPC)
		return hs_fail(err, ENOSPC,
			       "delete one of the debugger's watchpoints or hardware breakpoints",
			       "cannot measure reuse: all debug registers of thread %d are taken",
			       tid);
	return hs_perf_explain(errno, "precise loads and stores", tid, err);
}

int hs_reuse_add_feed(struct hs_capture *capture, const struct hwsamp_watch *plan,
		      struct hs_err *err)
{
	struct hs_feed *feed;
	int ret = hs_capture_add_feed(capture, &reuse_ops, &feed, err);

	if (ret)
		return ret;
	const struct hs_scope *scope = ((struct reuse_feed *)feed)->scope;
	int fd = hs_kmod_source_fd(client_of(feed));

	if (ioctl(fd, HWSAMP_IOC_WATCH, plan))
		return hs_fail_errno(err, "reload it: 'sudo rmmod hwsamp && sudo modprobe hwsamp'",
				     "the module cannot set up watchpoints");
	for (u32 i = 0; !ret && scope->named && i < scope->named->len; i++)
		ret = watch_thread(fd, g_array_index(scope->named, int, i), err);
	return ret;
}
