/* A thread that serves descriptors while a command runs, until it is told to stop. */
#pragma once

#include <poll.h>
#include <pthread.h>

#include "base/error.h"

struct hs_worker {
	pthread_t thread;
	int stop_fd;
	bool is_running;
};

/* @work starts with every signal blocked. */
int hs_worker_start(struct hs_worker *worker, void *(*work)(void *context), void *context,
		    struct hs_err *err);
/* Waits for it to return. Does nothing if it is not running. */
void hs_worker_stop(struct hs_worker *worker);

/* For the thread itself: waits for @events on @fd, or for @timeout_ms. False once it is to stop. */
bool hs_worker_wait(const struct hs_worker *worker, int fd, short events, int timeout_ms);
