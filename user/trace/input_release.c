/* Gives back the pages that have been read, so that a large file takes little memory. */
#include <sys/mman.h>

#include "trace/input.h"

#define RELEASE_STEP (1 << 20)

void hs_input_release_in(const struct hs_input *input, GBytes *file, const void *position,
			 size_t *released_bytes)
{
	u8 *start = (u8 *)g_bytes_get_data(file, NULL);
	size_t done = ((uintptr_t)position - (uintptr_t)start) / RELEASE_STEP * RELEASE_STEP;

	if (!input->is_mapped || done <= *released_bytes)
		return;
	madvise(start + *released_bytes, done - *released_bytes, MADV_DONTNEED);
	*released_bytes = done;
}

void hs_input_release_before(struct hs_input *input, const void *position)
{
	hs_input_release_in(input, input->contents, position, &input->released_bytes);
}
