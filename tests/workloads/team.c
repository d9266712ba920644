/* team STEPS: OpenMP loops over rows, over a flat array and over uneven tasks, between barriers. */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 256
#define TASKS 64

static double grid[2][SIDE][SIDE];
static unsigned flat[SIDE * SIDE];

static void relax(int step)
{
	double(*in)[SIDE] = grid[step & 1], (*out)[SIDE] = grid[~step & 1];

#ifdef _OPENMP
#pragma omp parallel for
#endif
	for (int y = 1; y < SIDE - 1; y++)
		for (int x = 1; x < SIDE - 1; x++)
			out[y][x] =
				(in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1]) / 4 + 1;
}

static void scramble(void)
{
#ifdef _OPENMP
#pragma omp parallel for
#endif
	for (unsigned i = 0; i < SIDE * SIDE; i++)
		flat[i] = (flat[i] ^ flat[i] >> 7) * 1664525 + i;
}

static unsigned walk(void)
{
	unsigned sum = 0;

#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
#endif
	for (unsigned task = 0; task < TASKS; task++)
		for (unsigned i = 0, at = task; i < 16 * task; i++)
			sum += at = flat[(at + i) % (SIDE * SIDE)];
	return sum;
}

int main(int argc, char **argv)
{
	unsigned sum = 0;

	for (int step = 0; argc == 2 && step < atoi(argv[1]); step++) {
		relax(step);
		scramble();
		sum += walk();
	}
	printf("%u %g\n", sum, grid[0][SIDE / 2][SIDE / 2]);
	return 0;
}
