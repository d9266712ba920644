/* Uppsala's sample format, which StatStack reads. docs/reference/usf.md says how we fill it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "reuse/result.h"

/* After decompression, and counting each access of a trace. */
#define HS_USF_MAX_EVENTS (UINT64_C(1) << 24)

#define HS_USF_MAGIC "USF1"
#define HS_USF_VERSION 2
#define HS_USF_FIXED_HEADER_BYTES 32

#define HS_USF_TRACE (1U << 0)
#define HS_USF_BURSTS (1U << 1)
#define HS_USF_DELTA (1U << 2)
#define HS_USF_TIME_UNIT (3U << 4)
#define HS_USF_NATIVE_ORDER (1U << 7)
#define HS_USF_FOREIGN_ORDER (1U << 31)

enum hs_usf_tag {
	HS_USF_TAG_SAMPLE,
	HS_USF_TAG_DANGLING,
	HS_USF_TAG_BURST,
	HS_USF_TAG_TRACE,
};

enum hs_usf_access_type {
	HS_USF_READ = 0,
	HS_USF_WRITE = 1,
	HS_USF_UNKNOWN_TYPE = 9,
	HS_USF_INSTRUCTION = 10,
};

struct hs_usf_sample {
	u64 address;
	u64 use_ip, reuse_ip;
	u64 use_clock, end_clock;
	u32 copies; /* USF has no weights, so a sample that stands for several is repeated */
	u16 thread;
	u8 type; /* of the use */
	u8 line_shift : 7;
	bool dangles : 1; /* it was never reused */
};

struct hs_usf {
	GArray *samples;
	u64 start_s, end_s; /* Unix time */
	const char *command; /* borrowed; NULL for none */
	bool truncated;
};

struct hs_usf *hs_usf_new(void);
void hs_usf_free(struct hs_usf *usf);
HS_DEFINE_AUTO(hs_usf, hs_usf_free)

static inline struct hs_usf_sample *hs_usf_sample(const struct hs_usf *usf, size_t index)
{
	return &g_array_index(usf->samples, struct hs_usf_sample, index);
}

bool hs_usf_recognises(struct hs_cursor contents);
/* Every access of a trace becomes a sample, by lines of @line_bytes (0 for the usual). */
int hs_usf_read(const char *name, struct hs_cursor contents, u32 line_bytes, struct hs_usf **out,
		struct hs_err *err);
/* Plain, and as one burst. The caller checks @out for errors. */
void hs_usf_write(FILE *out, const struct hs_usf *usf);

/* Takes the samples of @line_bytes; with 0, those of the usual size or else the commonest. */
int hs_usf_analyse(const char *name, const struct hs_usf *usf, u32 line_bytes,
		   struct hs_reuse_result **out, struct hs_err *err);
