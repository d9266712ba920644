/*
 * usage: null_sampler HZ COMMAND...
 * The floor for any sampler: the timer interrupts the command, and the sample goes nowhere.
 */
#include "capture/pmu/perf_open.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period =
						HS_NS_PER_S / MAX(strtoul(argv[1], NULL, 10), 1) };
	int fd = hs_perf_open(&attr, 0, -1, -1, 0);

	/* A duplicate survives the exec. */
	if (fd >= 0 && dup(fd) >= 0)
		execvp(argv[2], argv + 2);
	perror("null_sampler");
	return 1;
}
