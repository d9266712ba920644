/* What a system call did to a traced process's memory, as the effects of hwsamp_engine.h. */
#pragma once

#include "base/buffer.h"
#include "tracee/remote.h"

#define HS_SYSCALL_ARGUMENTS 6

struct hs_effects {
	struct hs_buffer encoded;
	u32 count;
	GArray *files; /* the descriptors that effects have named so far */
	/* The rest is private. */
	const struct hs_remote *remote;
	u64 heap_end;
	u64 number, arguments[HS_SYSCALL_ARGUMENTS];
	struct {
		size_t size;
		u8 bytes[HS_PAGE];
	} before[HS_SYSCALL_ARGUMENTS];
};

/* The process is stopped outside any system call. */
void hs_effects_init(struct hs_effects *effects, const struct hs_remote *remote);
void hs_effects_release(struct hs_effects *effects);
void hs_effects_clear(struct hs_effects *effects);

/* What a copy made by fork does not tell: where code is, and what shared memory holds now. */
void hs_effects_of_beginning(struct hs_effects *effects, u64 skipped);
void hs_effects_before_syscall(struct hs_effects *effects, u64 number, const u64 *arguments);
void hs_effects_after_syscall(struct hs_effects *effects, s64 result);
/* Of what the memory holds now. */
void hs_effects_add_write(struct hs_effects *effects, u64 address, u64 size);
