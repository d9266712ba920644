// SPDX-License-Identifier: GPL-2.0
/*
 * A ring with one writer and one reader, and no lock: see the kernel's
 * Documentation/core-api/circular-buffers.rst. A record is reserved, filled in and committed, and
 * the reader sees it only when the commit moves the head past it.
 */
#include "ring.h"

#include <linux/mm.h>
#include <linux/vmalloc.h>

/* Waking takes a lock, which an NMI must not; so it is put off to an interrupt of its own. */
static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(container_of(work, struct hwsamp_ring, wake_work)->readers);
}

int hwsamp_ring_init(struct hwsamp_ring *ring, u32 size, wait_queue_head_t *readers)
{
	ring->page = vmalloc_user(PAGE_SIZE + size);
	if (!ring->page)
		return -ENOMEM;
	ring->data = (u8 *)ring->page + PAGE_SIZE;
	ring->size = size;
	ring->readers = readers;
	init_irq_work(&ring->wake_work, wake_readers);
	return 0;
}

void hwsamp_ring_destroy(struct hwsamp_ring *ring)
{
	if (!ring->page)
		return;
	irq_work_sync(&ring->wake_work);
	vfree(ring->page);
}

int hwsamp_ring_mmap(struct hwsamp_ring *ring, struct vm_area_struct *vma)
{
	if (vma->vm_end - vma->vm_start != PAGE_SIZE + ring->size || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	return remap_vmalloc_range(vma, ring->page, 0);
}

/* An impossible tail reads as a full ring. */
static u32 bytes_unread(const struct hwsamp_ring *ring, u64 head)
{
	/* Pairs with the reader's release: it has finished with everything before the tail. */
	return min_t(u64, head - smp_load_acquire(&ring->page->tail), ring->size);
}

bool hwsamp_ring_wants_reader(const struct hwsamp_ring *ring)
{
	return bytes_unread(ring, READ_ONCE(ring->head)) >= ring->size / 4;
}

static void *drop_record(struct hwsamp_ring *ring)
{
	long lost;

	local_inc(&ring->lost);
	/* Again if an NMI counted one in between, or its store would be undone. */
	do {
		lost = local_read(&ring->lost);
		WRITE_ONCE(ring->page->lost, lost);
	} while (lost != local_read(&ring->lost));
	local_dec(&ring->writers);
	return NULL;
}

void *hwsamp_ring_reserve(struct hwsamp_ring *ring, u16 size)
{
	u32 offset, padding;

	/* We have interrupted a writer on this CPU, and cannot wait for it to finish. */
	if (local_inc_return(&ring->writers) > 1)
		return drop_record(ring);
	barrier(); /* the head is ours only from here on */

	/* A record that would wrap starts again at 0, behind padding, so it is read in place. */
	offset = ring->head & (ring->size - 1);
	padding = ring->size - offset < size ? ring->size - offset : 0;
	if (padding + size > ring->size - bytes_unread(ring, ring->head))
		return drop_record(ring);

	if (padding) {
		struct hwsamp_header *pad = (void *)(ring->data + offset);

		pad->type = HWSAMP_RECORD_PAD;
		pad->size = padding;
		offset = 0;
	}
	ring->reserved_head = ring->head + padding + size;
	return ring->data + offset;
}

void *hwsamp_ring_reserve_spare(struct hwsamp_ring *ring, u16 size)
{
	/* Twice its size, for the padding. */
	if (local_read(&ring->writers) ||
	    bytes_unread(ring, READ_ONCE(ring->head)) + 2 * size > ring->size / 8 * 7)
		return NULL;
	return hwsamp_ring_reserve(ring, size);
}

void hwsamp_ring_commit(struct hwsamp_ring *ring)
{
	bool reader_was_wanted = hwsamp_ring_wants_reader(ring);

	WRITE_ONCE(ring->head, ring->reserved_head);
	/* Pairs with the reader's acquire: the record is visible before the head is. */
	smp_store_release(&ring->page->head, ring->head);
	/* Only on passing the mark, or every further record would cost an interrupt. */
	if (!reader_was_wanted && hwsamp_ring_wants_reader(ring))
		irq_work_queue(&ring->wake_work);
	barrier();
	local_dec(&ring->writers);
}

void hwsamp_ring_commit_less(struct hwsamp_ring *ring, u16 unused)
{
	ring->reserved_head -= unused;
	hwsamp_ring_commit(ring);
}
