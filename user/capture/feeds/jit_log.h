/* Follows one perf map or jitdump, which its process may append to, rewrite or delete. */
#pragma once

#include <sys/stat.h>

#include "code/jit_file.h"

#define HS_MAX_JIT_FILE_BYTES (UINT64_C(1) << 30) /* over the whole run */
#define HS_JIT_TAIL_BYTES 64

/* Who may have written it: any user can put a file in /tmp. */
struct hs_jit_author {
	uid_t uid; /* root is believed too */
	u64 start_unix_ns; /* an older file is that of another process which had the pid */
};

struct hs_jit_log {
	char *path; /* for messages */
	int directory_fd;
	int fd; /* -1 until the file exists */
	hs_jit_parse_fn *parse; /* NULL once it has been refused */
	struct hs_jit_parser parser;
	struct hs_buffer unparsed;
	u64 offset, bytes_read;
	ino_t inode;
	u8 tail[HS_JIT_TAIL_BYTES]; /* what lay before @offset, to notice a rewrite by */
};

/* @path is resolved inside @root_fd. NULL if its directory does not exist. */
struct hs_jit_log *hs_jit_log_open(int root_fd, const char *path, hs_jit_parse_fn *parse,
				   const struct hs_jit_parser *parser);
void hs_jit_log_free(struct hs_jit_log *log);

/* Parses what is new. It fails only once, and reads nothing after that. */
int hs_jit_log_read(struct hs_jit_log *log, const struct hs_jit_author *author, bool is_last_time,
		    struct hs_err *err);
