#include "capture/pmu/perf_ring.h"

#include <sys/mman.h>

int hs_perf_ring_map(struct hs_perf_ring *ring, int fd, size_t size, struct hs_err *err)
{
	void *mapping = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapping == MAP_FAILED && errno == EPERM)
		return hs_fail(
			err, EPERM,
			"use a smaller --ring-size, or raise 'ulimit -l' or kernel.perf_event_mlock_kb",
			"cannot lock rings of %zu KiB for each CPU: over the limit on locked memory",
			size >> 10);
	if (mapping == MAP_FAILED)
		return hs_fail_errno(err, "use a smaller --ring-size",
				     "cannot map a ring of %zu KiB", size >> 10);
	*ring = (struct hs_perf_ring){ mapping, size };
	return 0;
}

void hs_perf_ring_unmap(struct hs_perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	ring->page = NULL;
}

/*
 * As in perf_event_open(2), "MMAP layout". Acquiring the head makes the records before it visible;
 * releasing the tail lets the kernel write over them. A record that wraps is joined in a copy.
 */
void hs_perf_ring_drain(struct hs_perf_ring *ring, hs_perf_record_fn *consume, void *context)
{
	if (!ring->page)
		return;
	const u8 *data = (const u8 *)ring->page + ring->page->data_offset;
	u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	u64 joined[(UINT16_MAX + 1) / sizeof(u64)];

	for (u64 tail = ring->page->data_tail; tail < head;) {
		size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
		const struct perf_event_header *header = (const void *)(data + offset);

		if (header->size < sizeof(*header))
			break;
		if (header->size > before_end) {
			memcpy(mempcpy(joined, header, before_end), data,
			       header->size - before_end);
			header = (const void *)joined;
		}
		consume(context, header,
			hs_cursor_over(header + 1, header->size - sizeof(*header)));
		tail += header->size;
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}
