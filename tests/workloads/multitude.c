/*
 * Does the same small work in each of many tasks, and prints how many there were. The threads are
 * all alive at once; the processes follow each other. usage: multitude threads|processes COUNT
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES (64 * 1024)

static pthread_barrier_t all_alive;

__attribute__((noinline)) static uint64_t step(uint64_t value)
{
	for (int i = 0; i < 1000; i++)
		value = (value ^ value >> 29) * 6364136223846793005 + 1;
	return value;
}

static void work(int steps)
{
	volatile uint64_t value = 1;

	for (int i = 0; i < steps; i++)
		value = step(value);
}

static void *thread(void *unused)
{
	pthread_barrier_wait(&all_alive);
	work(50);
	return unused;
}

static int run_threads(int count)
{
	pthread_t *ids = calloc(count, sizeof(*ids));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	pthread_barrier_init(&all_alive, NULL, count);
	for (int i = 0; i < count; i++)
		if (pthread_create(&ids[i], &small, thread, NULL))
			exit(1);
	for (int i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
	free(ids);
	return count;
}

static int run_processes(int count)
{
	int done = 0;

	for (int i = 0; i < count; i++) {
		if (!fork()) {
			work(50);
			_exit(0);
		}
		done += wait(NULL) > 0;
	}
	return done;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int count = (int)strtol(argv[2], NULL, 10);

	work(50 * count);
	printf("%d %s\n", strcmp(argv[1], "threads") ? run_processes(count) : run_threads(count),
	       argv[1]);
	return 0;
}
