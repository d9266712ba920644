/* The framing of a recording (docs/reference/recording-format.md). All is little-endian. */
#pragma once

#include <zlib.h>

#include "base/types.h"

#define HS_FORMAT_VERSION 1
#define HS_FILE_MAGIC "HWSAMP\r\n"
#define HS_CHUNK_MAGIC "HWSC"
#define HS_MAX_PAYLOAD_BYTES (64 << 20)
#define HS_CHUNK_IS_LAST 1U
#define HS_CHUNK_HAS_LATE_CODE 2U /* JIT events that name samples before them */
#define HS_CHUNK_HAS_LATE_BYTES 4U /* of functions that were first written without them */

struct hs_file_header {
	char magic[8];
	u32 version;
	u32 reserved;
};

struct hs_chunk_header {
	char magic[4];
	u32 sequence; /* from 0 */
	u32 flags;
	u32 stored_size; /* of the zstd frame that follows */
	u32 stored_crc;
	u32 header_crc; /* of the fields above */
};

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static inline u32 hs_chunk_header_crc(const struct hs_chunk_header *header)
{
	return crc32(0, (const void *)header, offsetof(struct hs_chunk_header, header_crc));
}
