#include "code/extents.h"
#include "tracee/markers/places.h"

#define START 0x1000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < 8)
		return 0;
	g_autoptr(GArray) functions = hs_extents_new();
	struct hs_extent extent = { .start = START, .end = START + size };
	struct hs_code_segment segment = { .address = START, .size = size, .code = (u8 *)data };
	struct hs_binary binary = { .segments = &segment,
				    .segment_count = 1,
				    .functions = functions };
	struct hs_pair samples[] = { { START, 1 }, { START + size / 2, 1 } };
	u8 patch[HS_ARCH_MAX_PATCH];

	g_array_append_val(functions, extent);
	g_autoptr(GArray) places = hs_places_find(&binary, samples, 1 + size % 2);

	for (u32 i = 0; i < places->len; i++) {
		const struct hs_place *place = &g_array_index(places, struct hs_place, i);
		struct hs_patch_site site = { &binary, 0, place->address, place->size, 0 };
		struct hs_buffer page = {};

		hs_arch_emit_stub(&page, 0, &site, patch);
		g_assert(page.size <= HS_ARCH_MAX_STUB);
		hs_buffer_release(&page);
	}
	return 0;
}
