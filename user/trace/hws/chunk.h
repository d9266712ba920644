/*
 * The payload of a chunk: events split into columns, so that like values compress together.
 * A chunk is coded without reference to any other. See docs/reference/recording-format.md.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/u64map.h"
#include "trace/event.h"

enum hs_column {
	HS_COLUMN_TAGS,
	HS_COLUMN_RECORDS,
	HS_COLUMN_CONTEXTS,
	HS_COLUMN_TIMES_LOW,
	HS_COLUMN_TIMES_HIGH,
	HS_COLUMN_PERIODS,
	HS_COLUMN_ZONES,
	HS_COLUMN_NEW_ZONES,
	HS_COLUMN_IPS_LOW,
	HS_COLUMN_MEMORY,
	HS_COLUMN_BRANCH_COUNTS,
	HS_COLUMN_EDGES,
	HS_COLUMN_NEW_EDGES,
	HS_COLUMN_CYCLES,
	HS_COLUMN_STACKS, /* this and those that follow are left out if they are empty */
	HS_COLUMN_FRAMES,
	HS_COLUMN_NEW_FRAMES,
	HS_COLUMNS,
};

#define HS_CONTEXT_WHOLE_US (1U << 6) /* beside a sample's flags: its time is in microseconds */
#define HS_ZONE_BITS 8
#define HS_BRANCH_CYCLES_SHIFT 4
#define HS_BRANCH_CYCLES_MASK (UINT64_C(0xffff) << HS_BRANCH_CYCLES_SHIFT)

/* What a run of samples has in common, and the last of them, from which the next is predicted. */
struct hs_chunk_context {
	struct hs_context_key {
		u32 workload, cpu, pid, tid, stream, flags;
	} key;
	u64 time_ns, gap_ns, period, address;
};

/* A branch without its cycle count, and the edge that last came after it. */
struct hs_chunk_edge {
	struct hwsamp_branch branch;
	u32 successor;
};

/* A stack: its innermost frame, and the stack around that. Number 0 is the empty one. */
struct hs_chunk_stack {
	u64 address;
	u32 parent, depth;
};

/* What encoder and decoder both learn as a chunk goes by. */
struct hs_chunk_model {
	GArray *contexts, *zones, *edges, *stacks, *frames;
	u64 time_ns;
};

void hs_chunk_model_init(struct hs_chunk_model *model);
void hs_chunk_model_reset(struct hs_chunk_model *model);
void hs_chunk_model_release(struct hs_chunk_model *model);

static inline u64 hs_chunk_predict_time(const struct hs_chunk_context *context, u64 period)
{
	return context->time_ns + (context->key.flags & HS_SAMPLE_TIMER ? period : context->gap_ns);
}

static inline void hs_chunk_learn_sample(struct hs_chunk_model *model,
					 struct hs_chunk_context *context, u64 time_ns, u64 period)
{
	context->gap_ns = time_ns - context->time_ns;
	context->time_ns = model->time_ns = time_ns;
	context->period = period;
}

struct hs_chunk_encoder {
	struct hs_buffer columns[HS_COLUMNS], record;
	struct hs_chunk_model model;
	struct hs_u64map context_ids, zone_ids, edge_ids, stack_ids, frame_ids;
	GArray *last_path; /* of u32: the last stack coded and those around it, outermost first */
};

void hs_chunk_encoder_init(struct hs_chunk_encoder *encoder);
void hs_chunk_encoder_reset(struct hs_chunk_encoder *encoder);
void hs_chunk_encoder_release(struct hs_chunk_encoder *encoder);
void hs_chunk_encode(struct hs_chunk_encoder *encoder, const struct hs_event *event);
/* The bytes in all columns. */
size_t hs_chunk_encoder_size(const struct hs_chunk_encoder *encoder);

struct hs_chunk_decoder {
	struct hs_cursor columns[HS_COLUMNS];
	struct hs_chunk_model model;
	struct hs_event event;
	struct hwsamp_branch branches[HS_MAX_BRANCHES];
	u64 frames[HS_MAX_CALLERS];
};

/* @payload must outlive the events. The decoder's model must have been initialised. */
void hs_chunk_decoder_start(struct hs_chunk_decoder *decoder, struct hs_cursor payload);
/* Returns 1 with the next event in decoder->event, 0 at the end, or -EBADMSG. */
int hs_chunk_decode(struct hs_chunk_decoder *decoder);
/* Instead, and far faster: the next code event, without its time. False at the end. */
bool hs_chunk_decode_code(struct hs_chunk_decoder *decoder);
