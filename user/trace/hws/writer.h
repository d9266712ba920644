/* Writes a recording, a chunk at a time. Whatever has been flushed can be read. */
#pragma once

#include "base/error.h"
#include "trace/event.h"

struct hs_writer;

/*
 * Creates @path with mode 0600; a file that is already there becomes @path.old. "-" is standard
 * output, and a device or pipe is written to as it is.
 */
int hs_writer_open(const char *path, struct hs_writer **out, struct hs_err *err);
/* Without hs_writer_finish() first, the file reads as truncated. */
void hs_writer_free(struct hs_writer *writer);
HS_DEFINE_AUTO(hs_writer, hs_writer_free)

void hs_writer_add(struct hs_writer *writer, const struct hs_event *event);
/* The next event has the code of a function that is already in the file. */
void hs_writer_note_late_bytes(struct hs_writer *writer);
/* Of the open chunk, before compression. */
size_t hs_writer_pending_bytes(const struct hs_writer *writer);
/* The open chunk is large enough to be flushed whatever its age. */
bool hs_writer_is_full(const struct hs_writer *writer);
/* Writes the open chunk, unless it is empty. */
int hs_writer_flush(struct hs_writer *writer, struct hs_err *err);
/* Writes the last chunk and closes the file. */
int hs_writer_finish(struct hs_writer *writer, struct hs_err *err);
u64 hs_writer_size(const struct hs_writer *writer);
