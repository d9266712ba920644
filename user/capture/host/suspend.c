#include "capture/host/suspend.h"

#include "capture/host/cpus.h"
#include "capture/pmu/perf_open.h"

void hs_suspend_watch_renew(struct hs_suspend_watch *watch)
{
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .exclude_kernel = 1 };
	g_autoptr(GArray) online = hs_cpus_read("online");

	hs_close_fd(&watch->fd);
	watch->count = 0;
	if (online->len > 1)
		watch->fd =
			hs_perf_open(&attr, -1, g_array_index(online, int, online->len - 1), -1, 0);
}

bool hs_suspend_watch_has_fired(struct hs_suspend_watch *watch)
{
	u64 before = watch->count;

	return watch->fd >= 0 && read(watch->fd, &watch->count, sizeof(watch->count)) > 0 &&
	       watch->count == before;
}
