/* MiniDebugInfo, as GDB's manual describes it: an xz-compressed ELF file of symbols. */
#include <lzma.h>

#include "code/elf_file.h"

#define MAX_BYTES (256 << 20) /* unpacked, and of the decoder's memory */
#define USUAL_COMPRESSION 8

struct hs_elf_file *hs_elf_file_open_mini_debug_info(const struct hs_elf_file *file)
{
	Elf_Data *packed = elf_rawdata(hs_elf_section_named(file, ".gnu_debugdata"), NULL);
	lzma_stream stream = LZMA_STREAM_INIT;
	g_autofree u8 *image = NULL;

	if (!packed || !packed->d_buf)
		return NULL;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_BYTES, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && stream.total_out < MAX_BYTES) {
		size_t room =
			MIN(2 * stream.total_out + USUAL_COMPRESSION * packed->d_size, MAX_BYTES);

		image = g_realloc(image, room);
		stream.next_out = image + stream.total_out;
		stream.avail_out = room - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	size_t size = stream.total_out;

	lzma_end(&stream);
	struct hs_elf_file *symbols =
		status == LZMA_STREAM_END ? hs_elf_file_open_memory(image, size) : NULL;

	if (symbols)
		symbols->owned_image = g_steal_pointer(&image);
	return symbols;
}
