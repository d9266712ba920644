#include "capture/feeds/jit_log.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/proc.h"

#define READ_STEP (256 << 10)
/* Rings have to be drained in between. */
#define MOST_BYTES_AT_ONCE (8 << 20)

struct hs_jit_log *hs_jit_log_open(int root_fd, const char *path, hs_jit_parse_fn *parse,
				   const struct hs_jit_parser *parser)
{
	g_autofree char *directory = g_path_get_dirname(path);
	/* A container's symbolic links must not lead out of it. */
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int directory_fd = syscall(SYS_openat2, root_fd, directory, &how, sizeof(how));

	if (directory_fd < 0)
		return NULL;
	struct hs_jit_log *log = g_new(struct hs_jit_log, 1);

	*log = (struct hs_jit_log){ .path = g_strdup(path),
				    .directory_fd = directory_fd,
				    .fd = -1,
				    .parse = parse,
				    .parser = *parser };
	return log;
}

void hs_jit_log_free(struct hs_jit_log *log)
{
	if (!log)
		return;
	hs_close_fd(&log->directory_fd);
	hs_close_fd(&log->fd);
	hs_buffer_release(&log->unparsed);
	g_free(log->path);
	g_free(log);
}

static void start_over(struct hs_jit_log *log)
{
	log->offset = log->unparsed.size = 0;
	log->parser.has_header = false;
}

/* Opens the file that now has the name, if it is a new one. */
static int follow_name(struct hs_jit_log *log, const struct hs_jit_author *author,
		       struct hs_err *err)
{
	/* By path alone at first, because opening a device or a pipe could do harm, or hang. */
	hs_auto_fd int path_fd = openat(log->directory_fd, strrchr(log->path, '/') + 1,
					O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (path_fd < 0 || fstat(path_fd, &status) ||
	    (log->fd >= 0 && status.st_ino == log->inode) ||
	    status.st_mtim.tv_sec * HS_NS_PER_S + status.st_mtim.tv_nsec < author->start_unix_ns)
		return 0;
	if (!S_ISREG(status.st_mode))
		return hs_fail(err, EINVAL, NULL, "it is not a regular file");
	if (status.st_uid && status.st_uid != author->uid)
		return hs_fail(err, EPERM, NULL,
			       "it belongs to user %u, and the process to user %u", status.st_uid,
			       author->uid);

	hs_close_fd(&log->fd);
	log->fd = hs_proc_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", path_fd);
	log->inode = status.st_ino;
	start_over(log);
	return log->fd < 0 ? hs_fail_errno(err, NULL, "it cannot be opened") : 0;
}

static bool read_tail(const struct hs_jit_log *log, u8 tail[HS_JIT_TAIL_BYTES])
{
	ssize_t size = MIN(log->offset, HS_JIT_TAIL_BYTES);

	memset(tail, 0, HS_JIT_TAIL_BYTES);
	return pread(log->fd, tail, size, log->offset - size) == size;
}

static int parse_unparsed(struct hs_jit_log *log, struct hs_err *err)
{
	struct hs_cursor in = hs_cursor_over(log->unparsed.data, log->unparsed.size);
	int ret = log->parse(&log->parser, &in, err);

	log->unparsed.size = hs_cursor_left(&in);
	if (in.at != log->unparsed.data)
		memmove(log->unparsed.data, in.at, log->unparsed.size);
	return ret;
}

static int read_more(struct hs_jit_log *log, u64 most_bytes, struct hs_err *err)
{
	u8 tail[HS_JIT_TAIL_BYTES];
	int ret = 0;

	if (log->offset && (!read_tail(log, tail) || memcmp(tail, log->tail, sizeof(tail)) != 0))
		start_over(log);
	for (u64 taken = 0; !ret && taken < most_bytes;) {
		u8 step[READ_STEP];
		ssize_t got = pread(log->fd, step, sizeof(step), log->offset);

		if (got <= 0)
			break;
		taken += got;
		log->offset += got;
		log->bytes_read += got;
		if (log->bytes_read > HS_MAX_JIT_FILE_BYTES)
			return hs_fail(err, EFBIG, NULL, "it has grown past the limit of %d GiB",
				       (int)(HS_MAX_JIT_FILE_BYTES >> 30));
		hs_buffer_bytes(&log->unparsed, step, got);
		read_tail(log, log->tail);
		ret = parse_unparsed(log, err);
	}
	return ret;
}

int hs_jit_log_read(struct hs_jit_log *log, const struct hs_jit_author *author, bool is_last_time,
		    struct hs_err *err)
{
	if (!log->parse)
		return 0;
	int ret = follow_name(log, author, err);

	if (!ret && log->fd >= 0)
		ret = read_more(log, is_last_time ? UINT64_MAX : MOST_BYTES_AT_ONCE, err);
	/* A last line may lack its end. */
	if (!ret && is_last_time && log->parse == hs_perf_map_parse) {
		hs_buffer_bytes(&log->unparsed, "\n", 1);
		ret = parse_unparsed(log, err);
	}
	if (!ret && is_last_time && log->parser.bad_entries)
		ret = hs_fail(err, EBADMSG, NULL, "%" PRIu64 " of its entries make no sense",
			      log->parser.bad_entries);
	if (ret)
		log->parse = NULL;
	return ret;
}
