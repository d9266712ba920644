/*
 * Spends most of its time outside its main code: in a section that can be linked as a segment of
 * its own, as after BOLT, or in a second mapping of that section, as V8 does with its built-ins.
 * usage: scattered_code segment|copy
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096

extern const char __executable_start[]; /* NOLINT: the linker's name */

__attribute__((always_inline)) static inline uint64_t work(uint64_t value)
{
	for (int i = 0; i < 1000; i++)
		value = (value ^ value >> 29) * 6364136223846793005 + 1;
	return value;
}

__attribute__((noinline, section(".far"), aligned(PAGE))) static uint64_t far(uint64_t value)
{
	return work(value);
}

__attribute__((noinline)) static uint64_t near(uint64_t value)
{
	return work(value + 1);
}

int scattered_work(const char *mode)
{
	uint64_t (*step)(uint64_t) = far, value = 1;

	if (!strcmp(mode, "copy"))
		step = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			    open("/proc/self/exe", O_RDONLY),
			    (const char *)far - __executable_start);
	for (int i = 0; i < 8; i++) {
		for (int j = 0; j < 6000; j++)
			value = step(value);
		for (int j = 0; j < 2000; j++)
			value = near(value);
	}
	return !value;
}

int main(int argc, char **argv)
{
	return argc == 2 ? scattered_work(argv[1]) : 2;
}
