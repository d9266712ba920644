/*
 * relay FILE THREADS: crews of threads start, take blocks of the file in turn, work on them and are
 * joined. All the while another thread is blocked in read(), and one in a wait with a time limit.
 */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BLOCK 4096
#define MOST_THREADS 16
#define BLOCKS_PER_THREAD 4
#define ROUNDS 24

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int input, bell[2], has_ended;
static sem_t is_over;
static unsigned long total;
static __thread unsigned long own_sum;

/* Divisions are slow, so that a run has many samples and yet few instructions for the judge. */
static void mix(const unsigned char *block, long size)
{
	for (int round = 0; round < ROUNDS; round++)
		for (long i = 0; i < size; i++)
			own_sum = (own_sum * 31 + (block[i] ^ round)) % (ULONG_MAX / 63 - size);
}

static void *work(void *unused)
{
	unsigned char *block = malloc(BLOCK);

	for (int i = 0; i < BLOCKS_PER_THREAD; i++) {
		pthread_mutex_lock(&lock);
		long size = read(input, block, BLOCK);

		has_ended |= size <= 0;
		pthread_mutex_unlock(&lock);
		own_sum = 0;
		mix(block, size);
		__atomic_add_fetch(&total, own_sum, __ATOMIC_RELAXED);
	}
	free(block);
	return unused;
}

static void *listen_for_bell(void *unused)
{
	char byte;

	if (read(bell[0], &byte, 1) != 1)
		abort();
	return unused;
}

static void *doze(void *unused)
{
	struct timespec deadline;

	do {
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec++;
	} while (sem_timedwait(&is_over, &deadline));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t listener, dozer, crew[MOST_THREADS];
	int threads = argc == 3 ? atoi(argv[2]) : 0;

	if (threads < 1 || threads > MOST_THREADS || (input = open(argv[1], O_RDONLY)) < 0 ||
	    pipe(bell) || sem_init(&is_over, 0, 0))
		return 2;
	pthread_create(&listener, NULL, listen_for_bell, NULL);
	pthread_create(&dozer, NULL, doze, NULL);
	while (!has_ended) {
		for (int i = 0; i < threads; i++)
			pthread_create(&crew[i], NULL, work, NULL);
		for (int i = 0; i < threads; i++)
			pthread_join(crew[i], NULL);
		puts("a crew is done");
		fflush(stdout);
	}
	if (write(bell[1], "", 1) != 1 || sem_post(&is_over))
		return 1;
	pthread_join(listener, NULL);
	pthread_join(dozer, NULL);
	printf("%lx\n", total);
	return 0;
}
