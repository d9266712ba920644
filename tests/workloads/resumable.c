/*
 * Does what a region program finds hard to repeat. Each way checks what it gets, and aborts if that
 * is wrong. usage: resumable MODE ROUNDS [ARGUMENT]
 */
#include <cpuid.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <valgrind/valgrind.h>
#include <x86intrin.h>

#define PAGE 4096L
#define STEPS 5000 /* of one round */
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static long rounds;
static const char *argument;
static volatile uint64_t state = 1;

static void require(int condition)
{
	if (!condition)
		abort();
}

__attribute__((noinline)) static void stir(void)
{
	uint64_t value = state;

	for (int i = 0; i < STEPS; i++)
		value = (value ^ value >> 29) * 6364136223846793005 + 1;
	state = value;
}

/* Reads ARGUMENT, which starts with "secret", and appends to ./written and to stdout. */
static void files(void)
{
	int input = open(argument, O_RDONLY);
	int output = open("written", O_WRONLY | O_CREAT | O_APPEND, 0600);

	for (long i = 0; i < rounds; i++) {
		char word[7] = "";

		stir();
		if (i % 8)
			continue;
		require(pread(input, word, 6, 0) == 6 && !strcmp(word, "secret"));
		require(write(output, ".", 1) == 1 && write(1, ".", 1) == 1);
	}
}

static void clocks(void)
{
	struct timespec now;
	uint64_t earlier_ns = 0;
	unsigned int core;

	for (long i = 0; i < rounds; i++) {
		stir();
		require(!clock_gettime(CLOCK_MONOTONIC, &now));
		uint64_t ns = now.tv_sec * 1000000000ULL + now.tv_nsec;

		require(ns > earlier_ns && __rdtsc() && __rdtscp(&core));
		earlier_ns = ns;
	}
}

static volatile long handled;

static void handle(int number)
{
	handled += number == SIGUSR1;
	stir();
}

static void signals(void)
{
	signal(SIGUSR1, handle);
	for (long i = 0; i < rounds / 8; i++) {
		for (int j = 0; j < 7; j++)
			stir();
		raise(SIGUSR1);
		require(handled == i + 1);
	}
}

/* mov $i, %eax; ret */
static void generated(void)
{
	uint8_t *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, ANONYMOUS, -1, 0);

	for (int i = 0; i < rounds; i++) {
		int value = i / 16;

		code[0] = 0xb8;
		memcpy(code + 1, &value, sizeof(value));
		code[5] = 0xc3;
		stir();
		require(((int (*)(void))code)() == value);
	}
}

static void remapping(void)
{
	long *cells = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	const long stride = PAGE / sizeof(*cells);

	for (long pages = 1; pages <= rounds / 8; pages++) {
		void *place = mmap(NULL, (pages + 1) * PAGE, PROT_NONE, ANONYMOUS, -1, 0);

		cells[(pages - 1) * stride] = pages;
		cells = mremap(cells, pages * PAGE, (pages + 1) * PAGE,
			       MREMAP_MAYMOVE | MREMAP_FIXED, place);
		require(cells[pages / 2 * stride] == (pages > 1 ? pages / 2 + 1 : 1) &&
			!cells[pages * stride]);
		for (int j = 0; j < 8; j++)
			stir();
	}
}

static void worker(void)
{
	int status;

	if (!fork()) {
		for (long i = 0; i < rounds; i++)
			stir();
		_exit(0);
	}
	require(wait(&status) > 0 && !status);
}

/* One loop, so no new code ever follows a region. */
static void tight(void)
{
	uint64_t value = state;

	for (long i = 0; i < rounds * STEPS; i++)
		value = (value ^ value >> 29) * 6364136223846793005 + 1;
	state = value;
}

#define FOUR(step) step, step, step, step

__attribute__((always_inline)) static inline void stage(void)
{
	for (long i = 0; i < rounds / 64; i++)
		stir();
}

/* New code soon follows any region, so its program needs no probe. */
static void stages(void)
{
	FOUR(FOUR(FOUR(stage())));
}

/* Prints the vendor, and uses AVX2 if the CPU offers it. */
static void cpu(void)
{
	unsigned int vendor[4] = {}, highest;

	__cpuid(0, highest, vendor[0], vendor[2], vendor[1]);
	printf("%s\n", (char *)vendor);
	for (long i = 0; i < rounds; i++) {
		unsigned int again[4];

		stir();
		if (__builtin_cpu_supports("avx2"))
			__asm__ volatile("vpaddq %%ymm1, %%ymm1, %%ymm1; vzeroupper" ::: "xmm1");
		if (i % 16)
			continue;
		__cpuid(0, again[3], again[0], again[2], again[1]);
		require(again[3] == highest && !memcmp(again, vendor, 12));
	}
}

/* Every byte near the system call runs, in blocks that are too short to make room in. */
static void crowded(void)
{
	for (long i = 0; i < rounds; i++) {
		long result;

		stir();
		__asm__ volatile(
			".rept 40; test %%rsp, %%rsp; jz 1f; .endr; mov $39, %%eax; syscall;"
			".rept 40; test %%rsp, %%rsp; jz 1f; .endr; 1:"
			: "=a"(result)::"rcx", "r11");
		require(result > 0);
	}
}

static void asking(void)
{
	for (long i = 0; i < rounds; i++) {
		stir();
		require(!RUNNING_ON_VALGRIND);
	}
}

/* The engine's long double has only 53 bits, so it cannot follow this past the first fifth. */
static void precise(void)
{
	volatile long double large = 0x1p60L;

	for (long i = 0; i < rounds; i++) {
		stir();
		if (i == rounds / 5 && large + 1 == large)
			getppid();
	}
}

/* Visits ARGUMENT KiB at random, a line at a time. */
static void scattered(void)
{
	uint64_t lines = strtol(argument, NULL, 10) * 16, value = 1;
	uint64_t *cells = malloc(lines * 64);

	require(cells != NULL);
	for (uint64_t i = 0; i < lines; i++)
		cells[8 * i] = i;
	for (long i = 0; i < rounds * STEPS / 8; i++) {
		value = value * 6364136223846793005 + 1442695040888963407;
		uint64_t line = (value >> 32) * lines >> 32;

		require(cells[8 * line] == line);
	}
	free(cells);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "files", files },	    { "clocks", clocks },	{ "signals", signals },
		{ "generated", generated }, { "remapping", remapping }, { "worker", worker },
		{ "tight", tight },	    { "stages", stages },	{ "cpu", cpu },
		{ "scattered", scattered }, { "asking", asking },	{ "crowded", crowded },
		{ "precise", precise },
	};

	for (size_t i = 0; argc >= 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		rounds = strtol(argv[2], NULL, 10);
		argument = argv[3];
		modes[i].run();
		return 0;
	}
	return 2;
}
