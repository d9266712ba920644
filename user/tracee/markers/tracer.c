#include "tracee/markers/tracer.h"

#include <signal.h>

#include "base/clock.h"
#include "tracee/markers/patcher.h"
#include "tracee/markers/throttle.h"

#define DRAIN_NS (4 * HS_NS_PER_MS)

struct tracer {
	struct hs_count_request request;
	struct hs_follower *follower;
	u64 attached_ns, attached_ticks, next_drain_ns;
	struct hs_patcher *patcher;
	struct hs_slot_reader *reader;
	struct hs_throttle *throttle;
};

static void take_slice(void *context, const struct hs_slice *slice)
{
	struct tracer *tracer = context;

	hs_throttle_observe(tracer->throttle, slice);
	tracer->request.sink.take(tracer->request.sink.context, slice);
}

static int add_thread(void *context, pid_t tid, struct hs_err *err)
{
	struct tracer *tracer = context;

	if (!tracer->reader)
		return 0;
	u64 slot = hs_slot_reader_add(tracer->reader, tid);

	if (hs_arch_set_slot(tid, slot ?: hs_slot_reader_spare(tracer->reader)) && errno != ESRCH)
		return hs_fail_errno(err, NULL, "cannot give thread %d its counters", tid);
	if (!slot)
		return hs_fail(err, EAGAIN, "give the program a fixed number of threads",
			       "it started far more threads than in the sampling run");
	return 0;
}

static void remove_thread(void *context, pid_t tid)
{
	struct tracer *tracer = context;

	if (tracer->reader)
		hs_slot_reader_remove(tracer->reader, tid);
}

static int begin_counting(void *context, G_GNUC_UNUSED struct hs_follower *follower, pid_t pid,
			  struct hs_err *err)
{
	struct tracer *tracer = context;
	const struct hs_count_request *request = &tracer->request;
	double ticks_per_ns = (double)(hs_arch_ticks() - tracer->attached_ticks) /
			      MAX(hs_now_ns() - tracer->attached_ns, 1);
	struct hs_slot_layout layout = { 2 * request->threads + 64, request->plan->count,
					 request->slice_ns * ticks_per_ns };
	hs_auto_fd int fd = -1;
	u64 address;

	return hs_patcher_open(pid, request->plan, hs_slots_size(&layout), &fd, &address,
			       &tracer->patcher, err) ?:
	       hs_slot_reader_open(fd, address, &layout, (struct hs_slice_sink){ take_slice, tracer },
				   &tracer->reader, err) ?:
	       add_thread(tracer, pid, err) ?:
	       hs_patcher_start(tracer->patcher, HS_RUNTIME_RECORDS, err);
}

static void release_child(void *context, pid_t child, bool is_copy)
{
	struct tracer *tracer = context;

	if (!tracer->reader)
		return;
	hs_arch_set_slot(child, hs_slot_reader_spare(tracer->reader));
	if (is_copy)
		hs_patcher_release_copy(tracer->patcher, child, true);
}

static int take_trap(void *context, pid_t tid, int *signal, struct hs_err *err)
{
	struct tracer *tracer = context;
	int ret = *signal == SIGTRAP && tracer->patcher
			  ? hs_patcher_handle_trap(tracer->patcher, tid, err)
			  : 0;

	if (ret)
		*signal = 0;
	return MIN(ret, 0);
}

/* Code may only change while no thread can be fetching it. */
static int read_and_throttle(void *context, G_GNUC_UNUSED int wake_fd,
			     G_GNUC_UNUSED struct hs_err *err)
{
	struct tracer *tracer = context;
	bool retires = hs_follower_is_pausing(tracer->follower);

	if (tracer->reader && hs_now_ns() >= tracer->next_drain_ns) {
		hs_slot_reader_drain(tracer->reader);
		tracer->next_drain_ns = hs_now_ns() + DRAIN_NS;
		retires = retires ||
			  (!tracer->request.keeps_counters && hs_throttle_decide(tracer->throttle));
	}
	if (retires && hs_follower_pause(tracer->follower)) {
		hs_patcher_remove_retired(tracer->patcher);
		hs_follower_unpause(tracer->follower);
	}
	return 0;
}

int hs_count_in_child(struct hs_child *child, const struct hs_count_request *request, bool *found,
		      struct hs_err *err)
{
	struct tracer tracer = {
		.request = *request,
		.attached_ns = hs_now_ns(),
		.attached_ticks = hs_arch_ticks(),
		.throttle = hs_throttle_new(request->plan->counters, request->plan->count,
					    request->expected_ns),
	};
	struct hs_follow_request following = {
		.process = &request->process,
		.start = request->start,
		.mask = request->mask,
		.client = { .context = &tracer,
			    .found = begin_counting,
			    .thread_started = add_thread,
			    .thread_ended = remove_thread,
			    .forked = release_child,
			    .signalled = take_trap,
			    .idle = read_and_throttle },
	};
	int ret = hs_follower_attach(child, &following, &tracer.follower, err);

	if (!ret) {
		hs_child_let_go(child);
		ret = hs_follower_run(tracer.follower, err);
	}
	*found = hs_follower_has_found(tracer.follower);
	hs_follower_free(tracer.follower);
	hs_patcher_close(tracer.patcher);
	hs_slot_reader_close(tracer.reader);
	hs_throttle_free(tracer.throttle);
	return ret;
}
