#include "tracee/isolation/drain.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include "tracee/isolation/worker.h"

struct outflow {
	int fd;
	GByteArray *kept;
};

struct hs_drain {
	int epoll_fd;
	GAsyncQueue *outflows; /* to be freed; several threads add to it */
	struct hs_worker worker;
};

/* Returns what read() does. */
static ssize_t take(const struct outflow *outflow)
{
	u8 bytes[1 << 16];
	ssize_t size = read(outflow->fd, bytes, sizeof(bytes));

	if (size <= 0 || !outflow->kept)
		return size;
	if (outflow->kept->len > HS_DRAIN_KEPT_BYTES)
		g_byte_array_remove_range(outflow->kept, 0, HS_DRAIN_KEPT_BYTES / 2);
	g_byte_array_append(outflow->kept, bytes, size);
	return size;
}

static void *discard(void *context)
{
	struct hs_drain *drain = context;
	struct epoll_event ready;

	while (hs_worker_wait(&drain->worker, drain->epoll_fd, POLLIN, -1)) {
		if (epoll_wait(drain->epoll_fd, &ready, 1, 0) != 1)
			continue;
		const struct outflow *outflow = ready.data.ptr;
		ssize_t size = take(outflow);

		if (!size || (size < 0 && errno != EAGAIN))
			epoll_ctl(drain->epoll_fd, EPOLL_CTL_DEL, outflow->fd, NULL);
	}
	return NULL;
}

static void free_outflow(void *data)
{
	struct outflow *outflow = data;

	while (outflow->kept && take(outflow) > 0)
		continue;
	close(outflow->fd);
	g_free(outflow);
}

int hs_drain_start(struct hs_drain **out, struct hs_err *err)
{
	struct hs_drain *drain = *out = g_new0(struct hs_drain, 1);

	drain->outflows = g_async_queue_new_full(free_outflow);
	drain->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (drain->epoll_fd < 0)
		return hs_fail_errno(err, "raise 'ulimit -n'", "cannot watch the command's output");
	return hs_worker_start(&drain->worker, discard, drain, err);
}

void hs_drain_add(struct hs_drain *drain, int fd, GByteArray *kept)
{
	struct outflow *outflow = g_new(struct outflow, 1);

	*outflow = (struct outflow){ fd, kept };
	fcntl(fd, F_SETFL, O_NONBLOCK);
	g_async_queue_push(drain->outflows, outflow);
	epoll_ctl(drain->epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.ptr = outflow });
}

void hs_drain_free(struct hs_drain *drain)
{
	if (!drain)
		return;
	hs_worker_stop(&drain->worker);
	g_async_queue_unref(drain->outflows);
	hs_close_fd(&drain->epoll_fd);
	g_free(drain);
}
