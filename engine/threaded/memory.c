/*
 * Memory is mapped for real, but at addresses of our own choice: the kernel's might be those of
 * pages that the program has left out. Rights are not kept.
 */
#include "runtime.h"

#include <linux/mman.h>

#define WHOLE_PAGES(size) (((size) + ENGINE_PAGE - 1) & -ENGINE_PAGE)
#define MOST_VDSO_BYTES (16UL * ENGINE_PAGE)

static bool try_zeros(__u64 start, __u64 size)
{
	return SYSTEM(mmap, start, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE, -1) == (long)start;
}

/* The kernel splits neither the vDSO nor its data, so this unmaps the least range that it can. */
static bool evict(__u64 start, __u64 size)
{
	for (__u64 below = 0; below < MOST_VDSO_BYTES; below += ENGINE_PAGE)
		for (__u64 above = 0; above < MOST_VDSO_BYTES; above += ENGINE_PAGE)
			if (!SYSTEM(munmap, start - below, below + size + above))
				return true;
	return false;
}

void map_zeros(__u64 start, __u64 size)
{
	size = WHOLE_PAGES(size);
	if (size && !try_zeros(start, size) && !(evict(start, size) && try_zeros(start, size)))
		end_program(false);
}

void map_zeros_where_free(__u64 start, __u64 end)
{
	for (__u64 size = end - start; start < end;) {
		bool is_refused = !try_zeros(start, size);

		if (is_refused && size > ENGINE_PAGE) {
			size = WHOLE_PAGES(size / 2);
			continue;
		}
		if (is_refused && evict(start, size))
			map_zeros(start, size);
		start += size;
		size = end - start;
	}
}

static void forget_freed(__u64 start, __u64 end)
{
	for (struct threads_range *at = STATE->freed; at < STATE->freed + THREADS_FREED_RANGES;
	     at++)
		if (at->start < end && start < at->end)
			*at = (struct threads_range){};
}

/* Like the kernel it gives a freed range out again, which matters to caches. */
static __u64 find_room(__u64 size)
{
	for (__u64 age = 1; age <= THREADS_FREED_RANGES; age++) {
		const struct threads_range *at =
			&STATE->freed[(STATE->next_freed - age) % THREADS_FREED_RANGES];

		if (at->end - at->start == size)
			return at->start;
	}
	STATE->new_memory += size;
	return STATE->new_memory - size;
}

long map_memory(const __u64 *arguments)
{
	__u64 size = WHOLE_PAGES(arguments[1]);

	if (!size)
		return -EINVAL;
	lock();
	__u64 start =
		arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE) ? arguments[0] : find_room(size);

	forget_freed(start, start + size);
	unlock();
	map_zeros(start, size);
	return (long)start;
}

long unmap_memory(__u64 start, __u64 size)
{
	size = WHOLE_PAGES(size);
	if (!size || start % ENGINE_PAGE)
		return -EINVAL;
	SYSTEM(munmap, start, size);
	lock();
	forget_freed(start, start + size);
	STATE->freed[STATE->next_freed++ % THREADS_FREED_RANGES] =
		(struct threads_range){ start, start + size };
	unlock();
	return 0;
}

/* What was one mapping is now several, which mremap would refuse. */
long remap_memory(const __u64 *arguments)
{
	__u64 start = arguments[0], size = WHOLE_PAGES(arguments[1]),
	      wanted = WHOLE_PAGES(arguments[2]), flags = arguments[3];

	if (wanted <= size && !(flags & MREMAP_FIXED)) {
		unmap_memory(start + wanted, size - wanted);
		return (long)start;
	}
	if (!(flags & MREMAP_MAYMOVE))
		return -ENOMEM;
	long moved = map_memory(
		(const __u64[]){ arguments[4], wanted, 0, flags & MREMAP_FIXED ? MAP_FIXED : 0 });

	copy_bytes(moved, start, size < wanted ? size : wanted);
	unmap_memory(start, size);
	return moved;
}

long move_heap_end(__u64 end)
{
	if (end > STATE->heap_end)
		map_zeros(WHOLE_PAGES(STATE->heap_end),
			  WHOLE_PAGES(end) - WHOLE_PAGES(STATE->heap_end));
	STATE->heap_end = end ?: STATE->heap_end;
	return (long)STATE->heap_end;
}
