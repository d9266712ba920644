/* hwsamp's side of the slots: hands them to threads, and turns their records into slices. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "tracee/markers/slice.h"

struct hs_slice_sink {
	void (*take)(void *context, const struct hs_slice *slice); /* borrows @slice */
	void *context;
};

struct hs_slot_reader;

struct hs_slot_layout {
	u32 threads; /* alive at once */
	u32 counters;
	u64 period_ticks;
};

size_t hs_slots_size(const struct hs_slot_layout *layout);

/* @fd holds the slots, which lie at @address in the target. */
int hs_slot_reader_open(int fd, u64 address, const struct hs_slot_layout *layout,
			struct hs_slice_sink sink, struct hs_slot_reader **out, struct hs_err *err);
void hs_slot_reader_close(struct hs_slot_reader *reader);

/* Returns the address of a slot for a new thread, or 0 if none is free. */
u64 hs_slot_reader_add(struct hs_slot_reader *reader, pid_t tid);
/* A slot that is never read, for the target's child processes. */
u64 hs_slot_reader_spare(const struct hs_slot_reader *reader);
/* For a thread that will run no more. Once none is left, all slices have been passed on. */
void hs_slot_reader_remove(struct hs_slot_reader *reader, pid_t tid);
/* Passes on the slices so far, unless it has only just done so. */
void hs_slot_reader_drain(struct hs_slot_reader *reader);
