/*
 * usage: fixed_work ROUNDS PERCENT [memory]
 * Does a set amount of work in three functions, which take ROUNDS turns. second() does PERCENT of
 * its usual work. With "memory", the third is one that misses the caches.
 */
#include <stdlib.h>

#define STEPS 800000000L
#define TABLE_BITS 22

#define DEFINE_WORK(name, salt)                             \
	__attribute__((noinline)) void name(long steps)     \
	{                                                   \
		unsigned long value = 1;                    \
                                                            \
		while (steps--) {                           \
			value = value * 31 + (salt);        \
			__asm__ volatile("" : "+r"(value)); \
		}                                           \
	}

DEFINE_WORK(first, 1)
DEFINE_WORK(second, 2)
DEFINE_WORK(third, 3)

__attribute__((noinline)) void scatter(long steps)
{
	static volatile unsigned table[1 << TABLE_BITS], random = 1;

	while (steps--) {
		random = random * 1664525 + 1013904223;
		table[random >> (32 - TABLE_BITS)]++;
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	long rounds = strtol(argv[1], NULL, 10), percent = strtol(argv[2], NULL, 10);

	for (long round = 0; round < rounds; round++) {
		first(STEPS / rounds);
		second(STEPS / rounds * percent / 100);
		if (argc > 3)
			scatter(STEPS / rounds / 12);
		else
			third(STEPS / rounds);
	}
	return 0;
}
