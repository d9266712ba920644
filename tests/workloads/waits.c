/*
 * usage: waits ROUNDS
 * In each round one thread sleeps while it holds a lock, and another waits for that lock. Prints,
 * for each, its name, its id, and the nanoseconds that it lived, ran, waited for a CPU and was
 * blocked in its wait: by its own clocks and the scheduler's account.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "kept.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;
static int rounds;

static long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long waited_for_cpu(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	long waited = 0;

	if (!file || fscanf(file, "%*d %ld", &waited) != 1)
		abort();
	fclose(file);
	return waited;
}

/* A clock that runs only while the thread is blocked. */
static long blocked_clock(void)
{
	for (;;) {
		long waited = waited_for_cpu();
		long off_cpu = read_clock(CLOCK_MONOTONIC) - read_clock(CLOCK_THREAD_CPUTIME_ID);

		if (waited == waited_for_cpu())
			return off_cpu - waited;
	}
}

static KEPT long take_a_nap(void)
{
	long start = blocked_clock();

	usleep(40000);
	return blocked_clock() - start;
}

static KEPT long await_the_lock(void)
{
	long start = blocked_clock();

	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return blocked_clock() - start;
}

static void *run(void *is_sleeper)
{
	long born = read_clock(CLOCK_MONOTONIC) - waited_for_cpu(), blocked = 0;

	for (int i = 0; i < rounds; i++) {
		for (long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 5000000;
		     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
			continue;
		if (is_sleeper)
			pthread_mutex_lock(&lock);
		pthread_barrier_wait(&turn);
		blocked += is_sleeper ? take_a_nap() : await_the_lock();
		if (is_sleeper)
			pthread_mutex_unlock(&lock);
		pthread_barrier_wait(&turn);
	}
	printf("%s %d %ld %ld %ld %ld\n", is_sleeper ? "take_a_nap" : "await_the_lock", gettid(),
	       read_clock(CLOCK_MONOTONIC) - born, read_clock(CLOCK_THREAD_CPUTIME_ID),
	       waited_for_cpu(), blocked);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t sleeper, waiter;

	if (argc != 2)
		return 2;
	rounds = atoi(argv[1]);
	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&sleeper, NULL, run, &rounds);
	pthread_create(&waiter, NULL, run, NULL);
	return pthread_join(sleeper, NULL) || pthread_join(waiter, NULL);
}
