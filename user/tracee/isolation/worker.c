#include "tracee/isolation/worker.h"

#include <signal.h>
#include <sys/eventfd.h>

#define STACK_BYTES (256 << 10) /* the default of 8 MiB counts against `ulimit -v` */

int hs_worker_start(struct hs_worker *worker, void *(*work)(void *context), void *context,
		    struct hs_err *err)
{
	pthread_attr_t attributes;
	sigset_t all;

	worker->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (worker->stop_fd < 0)
		return hs_fail_errno(err, "raise 'ulimit -n'", "cannot start a thread");
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setsigmask_np(&attributes, &all);
	int failure = pthread_create(&worker->thread, &attributes, work, context);

	pthread_attr_destroy(&attributes);
	worker->is_running = !failure;
	if (!failure)
		return 0;
	hs_close_fd(&worker->stop_fd);
	return hs_fail(err, failure, "raise 'ulimit -u' or 'ulimit -v'",
		       "cannot start a thread: %s", g_strerror(failure));
}

void hs_worker_stop(struct hs_worker *worker)
{
	if (!worker->is_running)
		return;
	eventfd_write(worker->stop_fd, 1);
	pthread_join(worker->thread, NULL);
	hs_close_fd(&worker->stop_fd);
	worker->is_running = false;
}

bool hs_worker_wait(const struct hs_worker *worker, int fd, short events, int timeout_ms)
{
	struct pollfd fds[] = { { worker->stop_fd, POLLIN, 0 }, { fd, events, 0 } };

	return TEMP_FAILURE_RETRY(poll(fds, 2, timeout_ms)) >= 0 && !fds[0].revents;
}
