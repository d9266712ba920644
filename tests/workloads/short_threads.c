/*
 * Half of the work is in the main thread, and half in threads that end within a period of 1 ms.
 * Prints the first half's CPU time over the second's, as two virtual CPUs may differ in speed.
 */
#include <pthread.h>
#include <stdio.h>

#include "spin.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_WORK(name, salt)                             \
	__attribute__((noinline)) void *name(void *seconds) \
	{                                                   \
		struct countdown time = countdown_from(0);  \
		unsigned long value = 1;                    \
                                                            \
		for (int i = 0; i < 300000; i++) {          \
			value = value * 31 + (salt);        \
			__asm__ volatile("" : "+r"(value)); \
		}                                           \
		has_time_left(&time);                       \
		*(double *)seconds -= time.left;            \
		return NULL;                                \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_WORK(long_half, 1)
DEFINE_WORK(short_half, 2)

int main(void)
{
	double long_seconds = 0, short_seconds = 0;

	for (int i = 0; i < 2000; i++) {
		pthread_t thread;

		long_half(&long_seconds);
		if (pthread_create(&thread, NULL, short_half, &short_seconds))
			return 1;
		pthread_join(thread, NULL);
	}
	printf("%g\n", long_seconds / short_seconds);
	return 0;
}
