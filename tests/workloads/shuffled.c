/*
 * Does the same eight kinds of work in a new order each time, as a program does that walks a hash
 * table with a random seed. Every total repeats, and no order does.
 */
#include <stdint.h>
#include <sys/random.h>

#define KINDS 8
#define ROUNDS 12
#define KIND(n)                                                                          \
	__attribute__((noinline)) static uint64_t kind##n(uint64_t value)                \
	{                                                                                \
		for (int i = 0; i < 1000; i++)                                           \
			value = (value ^ value >> (20 + (n))) * 6364136223846793005 + 1; \
		return value;                                                            \
	}

KIND(0)
KIND(1)
KIND(2)
KIND(3)
KIND(4)
KIND(5)
KIND(6)
KIND(7)

int main(void)
{
	uint64_t (*kinds[KINDS])(uint64_t) = { kind0, kind1, kind2, kind3,
					       kind4, kind5, kind6, kind7 };
	uint64_t value = 1;

	for (int round = 0; round < ROUNDS; round++)
		for (int left = KINDS; left; left--) {
			uint32_t random = 0;

			if (getrandom(&random, sizeof(random), 0) < 0)
				return 1;
			uint64_t (*kind)(uint64_t) = kinds[random % left];

			kinds[random % left] = kinds[left - 1];
			kinds[left - 1] = kind;
#pragma GCC unroll 1
			for (int i = 0; i < 500; i++)
				value = kind(value);
		}
	return !value;
}
