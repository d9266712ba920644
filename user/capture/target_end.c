#include "capture/target_end.h"

#include <poll.h>
#include <sys/pidfd.h>

#include "capture/host/proc.h"

int hs_target_end_open(struct hs_target_end *end, const struct hs_scope *scope, int child_pid,
		       const struct hs_sink *sink, struct hs_err *err)
{
	if (!child_pid && !scope->named)
		return 0;
	if (!child_pid && scope->reach == HS_REACH_THREADS) {
		end->tids = g_array_copy(scope->named);
		return 0;
	}
	end->pidfds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(end->pidfds, (GDestroyNotify)hs_close_fd);
	for (u32 i = 0; i < (child_pid ? 1 : scope->named->len); i++) {
		int fd = pidfd_open(child_pid ?: g_array_index(scope->named, int, i), 0);

		if (fd < 0 && errno == ESRCH)
			continue;
		if (fd < 0)
			return hs_fail_errno(
				err, errno == EMFILE ? "raise the limit with 'ulimit -n'" : NULL,
				"cannot watch the target");
		g_array_append_val(end->pidfds, fd);
		hs_sink_watch(sink, fd);
	}
	return 0;
}

static bool has_exited(const struct hs_target_end *end, int awaited)
{
	return end->tids ? !hs_proc_thread_lives(awaited)
			 : poll(&(struct pollfd){ awaited, POLLIN, 0 }, 1, 0) > 0;
}

bool hs_target_end_has_come(struct hs_target_end *end)
{
	GArray *awaited = end->tids ?: end->pidfds;

	while (awaited && awaited->len && has_exited(end, g_array_index(awaited, int, 0)))
		g_array_remove_index_fast(awaited, 0);
	return awaited && !awaited->len;
}

void hs_target_end_close(struct hs_target_end *end)
{
	g_clear_pointer(&end->pidfds, g_array_unref);
	g_clear_pointer(&end->tids, g_array_unref);
}
