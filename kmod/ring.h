/* SPDX-License-Identifier: GPL-2.0 */
/* The writing side of the per-CPU ring that hwsamp.h describes. */
#ifndef HWSAMP_RING_H
#define HWSAMP_RING_H

#include <asm/local.h>
#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <linux/wait.h>

#include "hwsamp.h"

struct hwsamp_ring {
	struct hwsamp_ring_page *page; /* shared with user space, as is @data */
	u8 *data;
	u32 size;
	u64 head; /* the module's own copies, which user space cannot reach */
	local_t lost;
	u64 reserved_head;
	local_t writers; /* an NMI can interrupt a timer's handler */
	struct irq_work wake_work;
	wait_queue_head_t *readers;
};

int hwsamp_ring_init(struct hwsamp_ring *ring, u32 size, wait_queue_head_t *readers);
/* No writer may be left. Accepts a zeroed ring. */
void hwsamp_ring_destroy(struct hwsamp_ring *ring);
int hwsamp_ring_mmap(struct hwsamp_ring *ring, struct vm_area_struct *vma);
bool hwsamp_ring_wants_reader(const struct hwsamp_ring *ring);

/*
 * On the ring's own CPU, with interrupts off; NMI-safe. Returns room for a record of @size
 * bytes, to be committed; or NULL, having counted the loss.
 */
void *hwsamp_ring_reserve(struct hwsamp_ring *ring, u16 size);
/* The same for a record whose absence is no loss, and which must leave an eighth of the ring. */
void *hwsamp_ring_reserve_spare(struct hwsamp_ring *ring, u16 size);
void hwsamp_ring_commit(struct hwsamp_ring *ring);
/* Commits only the first bytes of the room, and gives @unused back. */
void hwsamp_ring_commit_less(struct hwsamp_ring *ring, u16 unused);

#endif
