#include "capture/verify/runs.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "capture/pmu/perf_open.h"

#define TASK_NAME "hwsamp-verify"
#define LEAST_ITERATIONS 2500
#define WANTED_NS (50 * HS_NS_PER_MS)

struct counting {
	const struct hs_pmu *pmu;
	struct hs_loop_counts *run;
	struct hs_err *err;
	int result;
};

static int open_counter(const struct hs_pmu *pmu, u64 event, const char *name, struct hs_err *err)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .pinned = 1, .exclude_kernel = 1 };

	hs_pmu_encode_generic(pmu, event, &attr);
	int fd = hs_perf_open(&attr, 0, -1, -1, 0);

	return fd < 0 ? hs_perf_explain(-fd, name, 0, err) : fd;
}

/* A pinned event that found no free counter reads as the end of a file. */
static bool count_loop(const int fds[2], u64 iterations, u64 counts[2])
{
	u64 before[2];
	bool is_read = true;

	for (int i = 0; i < 2; i++)
		is_read &= read(fds[i], &before[i], sizeof(u64)) == sizeof(u64);
	hs_known_loop().run(iterations);
	for (int i = 0; is_read && i < 2; i++) {
		is_read = read(fds[i], &counts[i], sizeof(u64)) == sizeof(u64);
		counts[i] -= before[i];
	}
	return is_read;
}

static u64 choose_iterations(void)
{
	u64 start_ns = hs_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	hs_known_loop().run(LEAST_ITERATIONS);
	u64 taken_ns = hs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	return LEAST_ITERATIONS * MAX(WANTED_NS / MAX(taken_ns, 1000), 1);
}

/* What reading the counters costs is measured on a run of one iteration, and taken off. */
static int count(const struct hs_pmu *pmu, struct hs_loop_counts *run, struct hs_err *err)
{
	hs_auto_fd int instructions =
		open_counter(pmu, PERF_COUNT_HW_INSTRUCTIONS, "instructions", err);

	if (instructions < 0)
		return instructions;
	hs_auto_fd int branches =
		open_counter(pmu, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches", err);
	const int fds[] = { instructions, branches };
	u64 whole[2], overhead[2];

	if (branches < 0)
		return branches;
	run->iterations = choose_iterations();
	if (!count_loop(fds, run->iterations + 1, whole) || !count_loop(fds, 1, overhead))
		return hs_fail(err, EBUSY, "stop other profilers", "all counters are in use");
	run->instructions = whole[0] - MIN(whole[0], overhead[0]);
	run->branches = whole[1] - MIN(whole[1], overhead[1]);
	return 0;
}

static void *count_in_thread(void *data)
{
	struct counting *counting = data;

	if (hs_pmu_move_thread_to(counting->pmu))
		counting->result = count(counting->pmu, counting->run, counting->err);
	else
		counting->result =
			hs_fail_errno(counting->err, "run outside this cpuset",
				      "cannot run on CPUs %s", counting->pmu->cpus ?: "");
	return NULL;
}

int hs_run_counted(const struct hs_pmu *pmu, struct hs_loop_counts *run, struct hs_err *err)
{
	struct counting counting = { pmu, run, err, 0 };

	g_thread_join(g_thread_new(TASK_NAME, count_in_thread, &counting));
	return counting.result;
}

/* A fork has the loop at our own addresses. It ends at once if its parent gives up. */
static __attribute__((noreturn)) void be_target(const struct hs_pmu *pmu, int go_fd, u64 iterations)
{
	char go;

	prctl(PR_SET_NAME, TASK_NAME);
	hs_pmu_move_thread_to(pmu);
	if (read(go_fd, &go, 1) == 1)
		hs_known_loop().run(iterations);
	_exit(0);
}

static void note_event(struct hs_sampled_run *run, const struct hs_sampling *sampling,
		       const struct hs_event *event)
{
	const struct hs_known_loop loop = hs_known_loop();

	if (event->type == HS_EVENT_LOSS && event->loss.kind != HS_LOSS_LATE)
		run->losses += event->loss.count;
	if (event->type != HS_EVENT_SAMPLE)
		return;
	run->kernel_samples += hs_is_kernel_address(event->sample.ip);
	if (sampling->events[event->sample.stream].stream.flags & HS_STREAM_MEMORY)
		hs_tally_load_sample(&run->tally, &loop, &event->sample);
	else
		hs_tally_instruction_sample(&run->tally, &loop, &event->sample);
}

static int sample_target(const struct hs_capture_config *config, int go_fd,
			 struct hs_sampled_run *run, struct hs_err *err)
{
	hs_auto(hs_capture) struct hs_capture *capture = NULL;
	int ret = hs_capture_open(config, &capture, err);

	ret = ret ?: hs_capture_start(capture, err);
	if (ret)
		return ret;
	const struct hs_sampling *sampling = hs_capture_sampling(capture);

	run->evidence = sampling->evidence;
	memcpy(run->shortfalls, sampling->shortfalls, sizeof(run->shortfalls));
	if (send(go_fd, "", 1, MSG_NOSIGNAL) != 1)
		return hs_fail_errno(err, NULL, "cannot start the loop");
	while (!ret && !hs_capture_has_stopped(capture)) {
		hs_capture_wait(capture, hs_now_ns() + HS_DRAIN_INTERVAL_NS, -1);
		ret = hs_capture_drain(capture, err);
		for (const struct hs_event *event; (event = hs_capture_next(capture));)
			note_event(run, sampling, event);
	}
	return ret;
}

int hs_run_sampled(const struct hs_pmu *pmu, struct hs_capture_config config, u64 iterations,
		   struct hs_sampled_run *run, struct hs_err *err)
{
	int sockets[2];

	*run = (struct hs_sampled_run){};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return hs_fail_errno(err, NULL, "cannot start the loop");
	int pid = fork();

	if (!pid) {
		close(sockets[0]);
		be_target(pmu, sockets[1], iterations);
	}
	config.target = (struct hs_target){ .kind = HS_TARGET_PID, .ids = &pid, .id_count = 1 };
	int ret = pid < 0 ? hs_fail_errno(err, NULL, "cannot start the loop")
			  : sample_target(&config, sockets[0], run, err);

	close(sockets[0]);
	close(sockets[1]);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	return ret;
}
