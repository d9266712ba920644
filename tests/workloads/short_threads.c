/* Half of the work is in the main thread, and half in threads that end within a period of 1 ms. */
#include <pthread.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_WORK(name, salt)                             \
	__attribute__((noinline)) void *name(void *nothing) \
	{                                                   \
		unsigned long value = 1;                    \
                                                            \
		for (int i = 0; i < 300000; i++) {          \
			value = value * 31 + (salt);        \
			__asm__ volatile("" : "+r"(value)); \
		}                                           \
		return nothing;                             \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_WORK(long_half, 1)
DEFINE_WORK(short_half, 2)

int main(void)
{
	for (int i = 0; i < 1000; i++) {
		pthread_t thread;

		long_half(NULL);
		if (pthread_create(&thread, NULL, short_half, NULL))
			return 1;
		pthread_join(thread, NULL);
	}
	return 0;
}
