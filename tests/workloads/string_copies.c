/*
 * Copies with a REP instruction, and works on the copy through branches of every kind.
 * usage: string_copies ROUNDS STEPS, where a round copies 16 KiB and then takes the steps.
 */
#include <stdlib.h>

#define COPY_BYTES 16384UL
#define COPIES 64

static unsigned char from[COPIES][COPY_BYTES], to[COPIES][COPY_BYTES];

__attribute__((noinline)) static unsigned halve(unsigned value)
{
	return value / 2;
}

__attribute__((noinline)) static unsigned triple(unsigned value)
{
	return 3 * value + 1;
}

static unsigned (*volatile rule)(unsigned);

__attribute__((noinline)) static unsigned apply(unsigned value)
{
	return rule(value);
}

static void copy(void *destination, const void *source)
{
	size_t words = COPY_BYTES / 8;

	__asm__ volatile("rep movsq" : "+D"(destination), "+S"(source), "+c"(words) : : "memory");
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	unsigned rounds = strtoul(arguments[1], NULL, 10), steps = strtoul(arguments[2], NULL, 10);
	unsigned value = 27;

	for (unsigned round = 0; round < rounds; round++) {
		copy(to[round % COPIES], from[round % COPIES]);
		for (unsigned step = 0; step < steps; step++) {
			rule = value % 2 ? triple : halve;
			value = step % 3 ? apply(value) : rule(value) + step;
			value += to[round % COPIES][step % COPY_BYTES];
		}
	}
	return 0;
}
