#include "trace/hws/writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/file.h"
#include "trace/hws/chunk.h"
#include "trace/hws/format.h"

#define FULL_CHUNK_BYTES (4 << 20)
#define QUICK_LEVEL 1
#define THOROUGH_LEVEL 3
#define THOROUGH_FROM_BYTES (8 << 10)
#define OWN_BLOCK_BYTES 128 /* a column this long pays for entropy tables of its own */

struct hs_writer {
	char *path;
	int fd;
	u32 sequence, flags; /* of the open chunk */
	u64 size;
	ZSTD_CCtx *compressor;
	struct hs_chunk_encoder encoder;
	struct hs_buffer prefix, stored;
};

static int explain_write_failure(const struct hs_writer *writer, struct hs_err *err)
{
	const char *remedy =
		errno == EPIPE ? "keep the reading end of the pipe open"
		: errno == EFBIG
			? "raise 'ulimit -f'; what was written can be read"
			: "free some space or write elsewhere; what was written can be read";

	return hs_fail_errno(err, remedy, "cannot write %s", writer->path);
}

static int emit(struct hs_writer *writer, const void *bytes, size_t size, struct hs_err *err)
{
	if (hs_write_all(writer->fd, bytes, size))
		return explain_write_failure(writer, err);
	writer->size += size;
	return 0;
}

static int move_aside(const char *path, struct hs_err *err)
{
	g_autofree char *old_path = g_strconcat(path, ".old", NULL);
	hs_auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
		return hs_fail(err, EBUSY, "choose another file with -o",
			       "another hwsamp is recording to %s", path);
	if (rename(path, old_path) && errno != ENOENT)
		return hs_fail_errno(err, "choose another file with -o", "cannot rename %s to %s",
				     path, old_path);
	return 0;
}

static int open_output(const char *path, struct hs_err *err)
{
	struct stat status;
	int fd;

	if (!strcmp(path, "-")) {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	} else if (!stat(path, &status) &&
		   (!S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/std") ||
		    g_str_has_prefix(path, "/dev/fd/"))) {
		fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		int ret = move_aside(path, err);

		if (ret)
			return ret;
		fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0)
			flock(fd, LOCK_EX | LOCK_NB); /* only advice, for move_aside() */
	}
	return fd >= 0 ? fd
		       : hs_fail_errno(err,
				       "name a file in a directory that you can write to, with -o",
				       "cannot create %s", path);
}

int hs_writer_open(const char *path, struct hs_writer **out, struct hs_err *err)
{
	static const struct hs_file_header header = { HS_FILE_MAGIC, HS_FORMAT_VERSION, 0 };
	int fd = open_output(path, err);

	if (fd < 0)
		return fd;
	hs_auto(hs_writer) struct hs_writer *writer = g_new0(struct hs_writer, 1);

	writer->path = g_strdup(path);
	writer->fd = fd;
	writer->compressor = ZSTD_createCCtx();
	hs_chunk_encoder_init(&writer->encoder);
	int ret = emit(writer, &header, sizeof(header), err);

	if (!ret)
		*out = g_steal_pointer(&writer);
	return ret;
}

void hs_writer_free(struct hs_writer *writer)
{
	if (!writer)
		return;
	hs_close_fd(&writer->fd);
	ZSTD_freeCCtx(writer->compressor);
	hs_chunk_encoder_release(&writer->encoder);
	hs_buffer_release(&writer->prefix);
	hs_buffer_release(&writer->stored);
	g_free(writer->path);
	g_free(writer);
}

void hs_writer_add(struct hs_writer *writer, const struct hs_event *event)
{
	if (event->type == HS_EVENT_JIT && !event->restated)
		writer->flags |= HS_CHUNK_HAS_LATE_CODE;
	hs_chunk_encode(&writer->encoder, event);
}

void hs_writer_note_late_bytes(struct hs_writer *writer)
{
	writer->flags |= HS_CHUNK_HAS_LATE_BYTES;
}

size_t hs_writer_pending_bytes(const struct hs_writer *writer)
{
	return hs_chunk_encoder_size(&writer->encoder);
}

bool hs_writer_is_full(const struct hs_writer *writer)
{
	return hs_writer_pending_bytes(writer) >= FULL_CHUNK_BYTES;
}

static void compress_part(struct hs_writer *writer, const struct hs_buffer *part,
			  ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { part->data, part->size, 0 };
	size_t pending;

	do {
		ZSTD_outBuffer out = { hs_buffer_reserve(&writer->stored, ZSTD_CStreamOutSize()),
				       ZSTD_CStreamOutSize(), 0 };

		pending = ZSTD_compressStream2(writer->compressor, &out, &in, directive);
		if (ZSTD_isError(pending))
			g_error("zstd: %s", ZSTD_getErrorName(pending)); /* out of memory */
		writer->stored.size += out.pos;
	} while (in.pos < in.size || (pending && directive != ZSTD_e_continue));
}

static const struct hs_buffer *size_prefix(struct hs_writer *writer, const struct hs_buffer *column)
{
	writer->prefix.size = 0;
	hs_buffer_varint(&writer->prefix, column->size);
	return &writer->prefix;
}

/* Code and branch stacks repeat themselves. In IPs and times, a longer search finds nothing. */
static int level_for(const struct hs_buffer *columns)
{
	return columns[HS_COLUMN_RECORDS].size + columns[HS_COLUMN_EDGES].size >=
			       THOROUGH_FROM_BYTES
		       ? THOROUGH_LEVEL
		       : QUICK_LEVEL;
}

static void compress_columns(struct hs_writer *writer)
{
	const struct hs_buffer *columns = writer->encoder.columns;
	int count = columns[HS_COLUMN_STACKS].size ? HS_COLUMNS : HS_COLUMN_STACKS;
	size_t payload_size = 0;

	for (int i = 0; i < count; i++)
		payload_size += size_prefix(writer, &columns[i])->size + columns[i].size;
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level_for(columns));
	ZSTD_CCtx_setPledgedSrcSize(writer->compressor, payload_size);
	for (int i = 0; i < count; i++) {
		compress_part(writer, size_prefix(writer, &columns[i]), ZSTD_e_continue);
		compress_part(writer, &columns[i],
			      i == count - 1			   ? ZSTD_e_end
			      : columns[i].size >= OWN_BLOCK_BYTES ? ZSTD_e_flush
								   : ZSTD_e_continue);
	}
}

static int write_chunk(struct hs_writer *writer, u32 flags, struct hs_err *err)
{
	struct hs_chunk_header header = { .magic = HS_CHUNK_MAGIC,
					  .sequence = writer->sequence++,
					  .flags = writer->flags | flags };
	struct hs_buffer *stored = &writer->stored;

	writer->flags = 0;
	stored->size = 0;
	hs_buffer_bytes(stored, &header, sizeof(header));
	compress_columns(writer);
	hs_chunk_encoder_reset(&writer->encoder);
	header.stored_size = stored->size - sizeof(header);
	header.stored_crc = crc32(0, stored->data + sizeof(header), header.stored_size);
	header.header_crc = hs_chunk_header_crc(&header);
	memcpy(stored->data, &header, sizeof(header));
	return emit(writer, stored->data, stored->size, err);
}

int hs_writer_flush(struct hs_writer *writer, struct hs_err *err)
{
	return writer->encoder.columns[HS_COLUMN_TAGS].size ? write_chunk(writer, 0, err) : 0;
}

int hs_writer_finish(struct hs_writer *writer, struct hs_err *err)
{
	int ret = write_chunk(writer, HS_CHUNK_IS_LAST, err);

	if (!ret && close(hs_steal_fd(&writer->fd)))
		return explain_write_failure(writer, err);
	return ret;
}

u64 hs_writer_size(const struct hs_writer *writer)
{
	return writer->size;
}
