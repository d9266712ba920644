/* Writes what struct hs_cursor reads. Inline, because it runs per sample. Zeroed is empty. */
#pragma once

#include "base/types.h"

struct hs_buffer {
	u8 *data;
	size_t size, capacity;
};

/* Makes room for @extra bytes and returns where they go. */
static inline u8 *hs_buffer_reserve(struct hs_buffer *buffer, size_t extra)
{
	if (G_UNLIKELY(buffer->capacity - buffer->size <= extra)) {
		buffer->capacity = 2 * (buffer->size + extra) + 64;
		buffer->data = g_realloc(buffer->data, buffer->capacity);
	}
	return buffer->data + buffer->size;
}

static inline void hs_buffer_bytes(struct hs_buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(hs_buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

/* The low @size bytes of @value, little-endian. */
static inline void hs_buffer_integer(struct hs_buffer *buffer, u64 value, size_t size)
{
	value = GUINT64_TO_LE(value);
	hs_buffer_bytes(buffer, &value, size);
}

static inline void hs_buffer_varint(struct hs_buffer *buffer, u64 value)
{
	u8 *at = hs_buffer_reserve(buffer, 10);

	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	buffer->size = at - buffer->data;
}

static inline void hs_buffer_delta(struct hs_buffer *buffer, u64 difference)
{
	hs_buffer_varint(buffer, difference << 1 ^ -(difference >> 63));
}

static inline void hs_buffer_string(struct hs_buffer *buffer, const char *text)
{
	hs_buffer_bytes(buffer, text ?: "", strlen(text ?: "") + 1);
}

static inline void hs_buffer_release(struct hs_buffer *buffer)
{
	g_free(buffer->data);
	*buffer = (struct hs_buffer){};
}

static inline bool hs_is_zero(const u8 *bytes, size_t size)
{
	return !size || (!*bytes && !memcmp(bytes, bytes + 1, size - 1));
}
