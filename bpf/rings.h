/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One ring buffer per CPU: in NMI context a ring's lock is only tried, so a shared ring would
 * drop records with room to spare. capture/feeds/bpf_rings.c sizes these maps and reads them.
 */
#pragma once

#include "kernel.h"

/* Only the pattern for the rings, which user space makes in the size that it wants. */
struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(values, struct ring);
} rings SEC(".maps");

/* Records dropped on each CPU. A ring buffer keeps no such count itself. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64);
} lost SEC(".maps");

static __always_inline void count_loss(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 *count = bpf_map_lookup_elem(&lost, &cpu);

	if (count)
		__sync_fetch_and_add(count, 1);
}

/*
 * By default the kernel wakes the reader for each record that finds the ring empty. The reader
 * drains on a timer anyway, so it is woken only by the record that fills the first quarter.
 */
static __always_inline __u64 wakeup_for(void *ring, __u64 size)
{
	__u64 unread = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	__u64 quarter = bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4;
	/* The ring adds a header of its own. */
	bool fills_quarter = unread < quarter && unread + size + BPF_RINGBUF_HDR_SZ >= quarter;

	return fills_quarter ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void *own_ring(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&rings, &cpu);
}

static __always_inline void send_record(void *record, __u64 size)
{
	void *ring = own_ring();

	if (!ring || bpf_ringbuf_output(ring, record, size, wakeup_for(ring, size)))
		count_loss();
}
