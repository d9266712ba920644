#include "engine.h"

#define BUFFER_BYTES (128 << 10)
#define LONGEST_READ (1 << 30)

/* In Valgrind's core, which has no header for tools. */
SysRes VG_(pread)(Int fd, void *bytes, Int size, OffT offset);

struct output {
	Int fd;
	SizeT used;
	UChar buffer[BUFFER_BYTES];
};

struct output *output_open(Int fd)
{
	struct output *output = VG_(malloc)("hwsamp", sizeof(*output));

	output->fd = fd;
	output->used = 0;
	return output;
}

/* hwsamp gets the errno as our exit status. */
static void flush(struct output *output)
{
	for (SizeT done = 0; done < output->used;) {
		Int written = VG_(write)(output->fd, output->buffer + done, output->used - done);

		if (written < 0)
			VG_(exit)(-written);
		done += written;
	}
	output->used = 0;
}

void output_bytes(struct output *output, const void *bytes, SizeT size)
{
	for (SizeT done = 0, part; done < size; done += part) {
		if (output->used == BUFFER_BYTES)
			flush(output);
		part = VG_MIN(size - done, BUFFER_BYTES - output->used);
		VG_(memcpy)(output->buffer + output->used, (const UChar *)bytes + done, part);
		output->used += part;
	}
}

void output_record(struct output *output, struct engine_record record, const void *payload)
{
	output_bytes(output, &record, sizeof(record));
	output_bytes(output, payload, payload ? record.size : 0);
}

void output_close(struct output *output)
{
	flush(output);
	VG_(free)(output);
}

Bool read_fully(Int fd, void *bytes, SizeT size)
{
	for (SizeT done = 0; done < size;) {
		Int got = VG_(read)(fd, (UChar *)bytes + done, VG_MIN(size - done, LONGEST_READ));

		if (got <= 0)
			return False;
		done += got;
	}
	return True;
}

Bool read_fully_at(Int fd, void *bytes, SizeT size, ULong offset)
{
	SysRes result = VG_(pread)(fd, bytes, size, offset);

	return !sr_isError(result) && sr_Res(result) == size;
}
