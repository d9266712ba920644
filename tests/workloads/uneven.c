/* usage: uneven faults | nap | kernel. Work whose samples are easily misread. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define PAGE_BYTES 4096

DEFINE_SPIN(compute, 1)

/* Defines `void name(long pages, long turns)`: a page fault, and then some work, for each page. */
#define DEFINE_TOUCH(name, salt)                                                    \
	__attribute__((noinline)) void name(long pages, long turns)                 \
	{                                                                           \
		char *area = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, \
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);              \
                                                                                    \
		madvise(area, pages *PAGE_BYTES, MADV_NOHUGEPAGE);                  \
		for (long page = 0; page < pages; page++) {                         \
			((volatile char *)area)[page * PAGE_BYTES] = (salt);        \
			for (long i = 0; i < turns; i++)                            \
				__asm__ volatile("");                               \
		}                                                                   \
		munmap(area, pages *PAGE_BYTES);                                    \
	}

DEFINE_TOUCH(sparse, 1)
DEFINE_TOUCH(dense, 2)

static void faults(void)
{
	sparse(200, 1000000);
	for (int i = 0; i < 5; i++)
		dense(4000, 0);
	compute(0.3);
}

static void nap(void)
{
	compute(0.15);
	usleep(1200000);
	compute(0.15);
}

/* Nearly all of its time is the kernel's. */
static void kernel(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	while (thread_seconds() < 1 && read(fd, buffer, sizeof(buffer)) > 0)
		continue;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "faults"))
		faults();
	else if (argc == 2 && !strcmp(argv[1], "nap"))
		nap();
	else if (argc == 2 && !strcmp(argv[1], "kernel"))
		kernel();
	else
		return 2;
	return 0;
}
