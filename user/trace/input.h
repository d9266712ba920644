/* A file of events, whatever its format. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "trace/event.h"

/* What is missing from a file. Complete once its last event has been read. */
struct hs_damage {
	bool truncated; /* its end is missing */
	u64 chunks; /* missing or unreadable, before the end */
	u64 bytes; /* skipped */
	/* Counted from the first event, where the format can tell: */
	u64 from_ns, until_ns; /* the missing chunks lie between these */
	u64 read_ns; /* the last event that was read */
};

struct hs_input_format;

struct hs_input {
	const struct hs_input_format *format;
	void *reader; /* the format's own */
	char *path;
	GBytes *contents;
	GPtrArray *rings; /* of GBytes: the other files of a perf.data directory; else NULL */
	bool lacks_a_ring;
	bool is_mapped;
	bool wants_group_members; /* as samples of their own: see perf_group.h. Set it before
				     reading */
	u64 written_unix_ns; /* when the file last changed; 0 if unknown */
	size_t released_bytes;
	struct hs_damage damage;
};

struct hs_input_format {
	bool (*recognises)(struct hs_cursor contents);
	int (*open)(struct hs_input *input, struct hs_cursor contents, struct hs_err *err);
	int (*next)(struct hs_input *input, const struct hs_event **event, struct hs_err *err);
	void (*close)(void *reader); /* accepts NULL */
	bool holds_code; /* else binaries have to be found on this machine */
};

extern const struct hs_input_format hs_recording_format;

/* "-" is standard input. The only directory that it takes is a perf.data. */
int hs_input_open(const char *path, struct hs_input **out, struct hs_err *err);
/* The same for bytes in memory, called @name in messages. */
int hs_input_open_bytes(const char *name, GBytes *contents, struct hs_input **out,
			struct hs_err *err);
/* The same contents once more, from their start. */
int hs_input_reopen(const struct hs_input *input, struct hs_input **out, struct hs_err *err);
void hs_input_free(struct hs_input *input);
HS_DEFINE_AUTO(hs_input, hs_input_free)

/* Returns 1 with the next event in time order, 0 at the end, or an error. */
static inline int hs_input_next(struct hs_input *input, const struct hs_event **event,
				struct hs_err *err)
{
	return input->format->next(input, event, err);
}

/* For formats: what lies before @position has been read, and need not stay in memory. */
void hs_input_release_before(struct hs_input *input, const void *position);
/* The same in @file, one of its files, of which @released_bytes are gone already. */
void hs_input_release_in(const struct hs_input *input, GBytes *file, const void *position,
			 size_t *released_bytes);

/* Returns false if nothing is missing; else fills @warning with what is. */
bool hs_input_explain_damage(const struct hs_input *input, struct hs_err *warning);
