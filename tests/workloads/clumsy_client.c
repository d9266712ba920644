/*
 * usage: clumsy_client SECONDS
 * Makes every mistake that a client of /dev/hwsamp can, and checks the module's answers. Then it
 * samples, for SECONDS, into rings whose indexes it keeps spoiling, with the device closed.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hwsamp.h"

#define PAGE 4096
#define MAPPING_BYTES (2UL * PAGE)
#define CPUS 2

#define EXPECT(call, errnum)                                                       \
	do {                                                                       \
		errno = 0;                                                         \
		if (((long)(call) == -1 ? errno : 0) != (errnum))                  \
			err(1, "line %d: %s is not %s", __LINE__, #call, #errnum); \
	} while (0)

/* Sends a copy of a good request with one field changed. */
#define EXPECT_WITH(command, good, change, errnum)            \
	do {                                                  \
		typeof(good) request = good;                  \
		request.change;                               \
		EXPECT(ioctl(fd, command, &request), errnum); \
	} while (0)

static struct hwsamp_setup good_setup = { HWSAMP_ABI_VERSION, PAGE, -1, {} };
static struct hwsamp_counter good_counter = {
	.tid = -1,
	.flags = HWSAMP_COUNT_USER | HWSAMP_COUNT_KERNEL,
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.period = 4000000,
};

static int fd;

static void *map(size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);
}

static void set_up_badly(void)
{
	EXPECT(ioctl(fd, HWSAMP_IOC_ADD_COUNTER, &good_counter), ENXIO);
	EXPECT(map(MAPPING_BYTES, MAP_SHARED, 0), ENXIO);
	EXPECT(ioctl(fd, HWSAMP_IOC_VERSION, NULL), EFAULT);
	EXPECT(ioctl(fd, HWSAMP_IOC_SETUP, NULL), EFAULT);
	EXPECT(ioctl(fd, _IO(HWSAMP_IOC_MAGIC, 200), 0), ENOTTY);
	EXPECT(ioctl(fd, _IOW(HWSAMP_IOC_MAGIC, 1, char[8]), &good_setup), ENOTTY);
	EXPECT(ioctl(fd, _IOW(HWSAMP_IOC_MAGIC, 1, char[8000]), &good_setup), ENOTTY);
	EXPECT_WITH(HWSAMP_IOC_SETUP, good_setup, abi_version++, EPROTO);
	EXPECT_WITH(HWSAMP_IOC_SETUP, good_setup, ring_bytes = 0, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_SETUP, good_setup, ring_bytes = 3 * PAGE, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_SETUP, good_setup, ring_bytes = 1U << 31, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_SETUP, good_setup, cgroup_fd = fd, EBADF);
	EXPECT_WITH(HWSAMP_IOC_SETUP, good_setup, reserved[4] = 1, EINVAL);
	EXPECT(ioctl(fd, HWSAMP_IOC_SETUP, &good_setup), 0);
	EXPECT(ioctl(fd, HWSAMP_IOC_SETUP, &good_setup), EBUSY);
}

static void add_bad_counters(void)
{
	struct hwsamp_counter on_task = good_counter;
	struct hwsamp_watch no_watch = {};

	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, cpu = -1, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, cpu = -2, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, cpu = 1 << 30, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, tid = 1, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, period = 0, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, period = -1, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, flags = 0, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, flags = -1, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, precise_ip = 4, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, branch_sample_type = -1, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, type = PERF_TYPE_TRACEPOINT, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, type = PERF_TYPE_BREAKPOINT, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, config = PERF_COUNT_SW_PAGE_FAULTS,
		    EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, reserved[0] = 1, EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, stack_bytes = HWSAMP_MAX_STACK_BYTES + 1,
		    EINVAL);
	on_task.cpu = -1;
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, on_task, tid = 0x7fffffff, ESRCH);
	EXPECT(ioctl(fd, HWSAMP_IOC_WATCH, &no_watch), EINVAL);
	EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, on_task, tid = getpid(), 0);
}

static void map_badly(void)
{
	EXPECT(map(PAGE, MAP_SHARED, 0), EINVAL);
	EXPECT(map(2 * MAPPING_BYTES, MAP_SHARED, 0), EINVAL);
	EXPECT(map(MAPPING_BYTES, MAP_PRIVATE, 0), EINVAL);
	EXPECT(map(MAPPING_BYTES, MAP_SHARED, PAGE), EINVAL);
	EXPECT(map(MAPPING_BYTES, MAP_SHARED, (off_t)MAPPING_BYTES << 32), EINVAL);
}

static void spoil(volatile struct hwsamp_ring_page *page)
{
	const __u64 head = page->head;
	const __u64 tails[] = {
		head, head + 8, head - 1, head - PAGE + 4, -1, 1ULL << 63, random()
	};

	page->tail = tails[random() % (sizeof(tails) / sizeof(tails[0]))];
	if (random() % 4 == 0)
		memset((void *)page, random(), MAPPING_BYTES);
}

int main(int argc, char **argv)
{
	struct hwsamp_ring_page *pages[CPUS];

	if (argc != 2)
		return 2;
	fd = open(HWSAMP_DEVICE, O_RDWR);
	if (fd < 0)
		err(1, HWSAMP_DEVICE);
	set_up_badly();
	add_bad_counters();
	map_badly();
	for (int cpu = 0; cpu < CPUS; cpu++) {
		EXPECT(pages[cpu] = map(MAPPING_BYTES, MAP_SHARED, cpu * MAPPING_BYTES), 0);
		EXPECT_WITH(HWSAMP_IOC_ADD_COUNTER, good_counter, cpu = cpu, 0);
	}
	EXPECT(ioctl(fd, HWSAMP_IOC_START), 0);
	EXPECT(ioctl(fd, HWSAMP_IOC_START), 0);
	close(fd);
	while (!__atomic_load_n(&pages[0]->head, __ATOMIC_ACQUIRE) &&
	       !__atomic_load_n(&pages[1]->head, __ATOMIC_ACQUIRE))
		continue;
	dprintf(STDOUT_FILENO, "sampling\n");
	for (long left = strtod(argv[1], NULL) * 20; left > 0; left--) {
		usleep(50000);
		for (int cpu = 0; cpu < CPUS; cpu++)
			spoil(pages[cpu]);
	}
	return 0;
}
