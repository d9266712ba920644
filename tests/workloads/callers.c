/*
 * usage: callers SECONDS WAY...
 * Spends so much CPU time in each of the ways, below frames that are hard to unwind. Like all
 * workloads it is built without frame pointers.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#include "kept.h"
/* Or the call before it would become a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static double seconds;

static KEPT void repeat(void (*work)(void))
{
	for (struct countdown time = countdown_from(seconds); has_time_left(&time);)
		work();
}

static inline __attribute__((always_inline)) void count_down(void)
{
	for (volatile int left = 200000; left; left--)
		continue;
}

static KEPT void leaf(void)
{
	count_down();
}

static KEPT int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

static KEPT void in_library(void)
{
	int numbers[] = { 3, 1, 4, 2 };

	qsort(numbers, 4, sizeof(*numbers), compare);
}

static KEPT void handler(int number)
{
	(void)number;
	leaf();
	STAY();
}

static KEPT void in_handler(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	STAY();
}

/* A frame takes about 100 bytes. */
static KEPT void recurse(int depth)
{
	volatile char room[80];

	room[0] = 0;
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	room[1] = room[0];
}

static KEPT void deep(void)
{
	recurse(299);
	STAY();
}

static KEPT void deeper(void)
{
	recurse(1499);
	STAY();
}

static inline __attribute__((always_inline)) void inner_inline(void)
{
	leaf();
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
	inner_inline();
}

static KEPT void inlined(void)
{
	outer_inline();
	STAY();
}

/* Its frame is found by an expression. */
static KEPT void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(256)));
	volatile char *sized = alloca(getpid() % 64 + 1);

	sized[0] = aligned[0] = 0;
	leaf();
	aligned[1] = sized[0];
}

/* Assembly without an unwind table, which uses the frame pointer for its own ends. */
void bare(void (*callee)(void));
__asm__(".text; .type bare, @function; bare: push %rbp; push %rbx; sub $40, %rsp; mov $100000, %ebp;"
	"1: dec %ebp; jnz 1b; call *%rdi; add $40, %rsp; pop %rbx; pop %rbp; ret; .size bare, . - bare");

static KEPT void in_assembly(void)
{
	bare(leaf);
	STAY();
}

static KEPT void in_kernel(void)
{
	for (int i = 0; i < 200; i++)
		syscall(SYS_getppid);
}

/* Counts down, with a system call now and then, while these registers hold what they are given. */
static KEPT void spin_with(unsigned long stack, unsigned long frame, unsigned long goroutine)
{
	__asm__ volatile(
		"mov %%rsp, %%r12; mov %%rbp, %%r13; mov %0, %%rsp; mov %1, %%rbp; mov %2, %%r14;"
		"mov $10000, %%ebx; 1: test $0x3ff, %%ebx; jnz 2f; mov %3, %%eax; syscall;"
		"2: dec %%ebx; jnz 1b; mov %%r12, %%rsp; mov %%r13, %%rbp"
		:
		: "D"(stack), "S"(frame), "d"(goroutine), "i"(SYS_getppid)
		: "rax", "rbx", "rcx", "r11", "r12", "r13", "r14", "memory", "cc");
}

/* Each of its words is one of these: a secret, its own address, or a place in the code. */
#define SECRET 0x00005ec2e75ec2e7UL
#define GARBAGE_WORDS 4096

static KEPT void garbage(void)
{
	static unsigned long *words, *closed;

	if (!words) {
		words = mmap(NULL, GARBAGE_WORDS * sizeof(*words), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		closed = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (int i = 0; i < GARBAGE_WORDS; i++)
			words[i] = rand() % 3	? SECRET
				   : rand() % 2 ? (unsigned long)&words[i]
						: (unsigned long)leaf + rand() % 512;
	}
	const unsigned long values[] = { 0,
					 1,
					 -1UL,
					 -4096UL,
					 1UL << 47,
					 (1UL << 47) - 8,
					 1UL << 63,
					 0xffffffff81000000,
					 0xffffffffff600000,
					 (unsigned long)closed,
					 (unsigned long)&words[rand() % GARBAGE_WORDS],
					 (unsigned long)&words[rand() % GARBAGE_WORDS] + 3,
					 (unsigned long)&words[GARBAGE_WORDS - 1],
					 (unsigned long)&closed,
					 (unsigned long)values - (200 << 10) };
	const int count = sizeof(values) / sizeof(*values);

	spin_with(values[rand() % count], values[rand() % count], values[rand() % count]);
}

static KEPT void *in_thread(void *unused)
{
	repeat(deep);
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*work)(void);
	} ways[] = {
		{ "library", in_library },   { "handler", in_handler }, { "deep", deep },
		{ "deeper", deeper },	     { "inlined", inlined },	{ "realigned", realigned },
		{ "assembly", in_assembly }, { "kernel", in_kernel },	{ "garbage", garbage }
	};
	pthread_t thread;

	if (argc < 3)
		return 2;
	seconds = atof(argv[1]);
	for (char **way = argv + 2; *way; way++) {
		for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
			if (!strcmp(*way, ways[i].name))
				repeat(ways[i].work);
		if (!strcmp(*way, "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
			pthread_join(thread, NULL);
	}
	return 0;
}
