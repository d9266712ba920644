/* usage: plt_calls. Spends its time calling through the PLT: an import, and an IFUNC of its own. */
#include <stdlib.h>

#include "spin.h"

static int twice(int value)
{
	return 2 * value;
}

static int (*choose(void))(int)
{
	return twice;
}

int chosen(int value) __attribute__((ifunc("choose")));

int main(void)
{
	for (struct countdown time = countdown_from(0.1); has_time_left(&time);)
		for (int i = 0; i < 20000; i++)
			chosen(abs(i));
	/* A stub is one jump, and in some loops no interrupt lands there unless it has to be
	 * fetched. */
	for (struct countdown time = countdown_from(0.3); has_time_left(&time);) {
		for (int i = 0; i < 2000; i++) {
			__asm__ volatile("clflush chosen@PLT(%rip); lfence");
			chosen(i);
		}
	}
	return 0;
}
