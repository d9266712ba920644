/* Short integer names, GLib, and the scope guards that every file uses. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define HS_NS_PER_US UINT64_C(1000)
#define HS_NS_PER_MS UINT64_C(1000000)
#define HS_NS_PER_S UINT64_C(1000000000)

/*
 * Declares `hs_auto(hs_noun) struct hs_noun *x`, which is passed to @destroy when it leaves its
 * scope. g_steal_pointer() hands it on instead. Destructors accept NULL.
 */
#define HS_DEFINE_AUTO(type, destroy)                         \
	static inline void type##_auto(struct type **pointer) \
	{                                                     \
		destroy(*pointer);                            \
	}
#define hs_auto(type) __attribute__((cleanup(type##_auto)))

static inline void hs_close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int hs_steal_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#define hs_auto_fd __attribute__((cleanup(hs_close_fd)))
