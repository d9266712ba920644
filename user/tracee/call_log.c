/*
 * Other threads write to memory during a call, so comparing it before and after tells nothing.
 * Each call's outputs are listed instead.
 */
#include "tracee/call_log.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "base/u64map.h"
#include "hwsamp_threads.h"

#define FIRST_RESTART_CODE 512 /* ERESTARTSYS */
#define KERNEL_TERMIOS_BYTES 36
#define FIRST_NEW_DESCRIPTOR 256
#define LARGEST_MAPPING (UINT64_C(1) << 30)

enum {
	KNOWN = 1,
	REPEATS = 2, /* it changes nothing, so a thread may ask more often than it did */
	OPENS = 4,
	TAKES_DESCRIPTOR = 8,
};

/* A size of 0 is the call's result. */
#define FIXED(argument, size)                      \
	{                                          \
		THREADS_TO_POINTER, argument, size \
	}
#define BUFFER(argument)                       \
	{                                      \
		THREADS_TO_BUFFER, argument, 0 \
	}
#define CALL(name, key, flags, ...) \
	[SYS_##name] = { THREADS_BY_##key, KNOWN | (flags), { __VA_ARGS__ } }
#define ON_FILE(name, key, flags, ...) CALL(name, key, TAKES_DESCRIPTOR | (flags), __VA_ARGS__)

static const struct rule {
	enum threads_key key;
	u32 flags;
	struct output_rule {
		enum threads_output_kind kind;
		u32 argument, size;
	} outputs[THREADS_OUTPUTS];
} rules[THREADS_CALL_NUMBERS] = {
	/* clang-format off */
	ON_FILE(read, FIRST, 0, BUFFER(1)),
	ON_FILE(recvfrom, FIRST, 0, BUFFER(1)),
	ON_FILE(getdents64, FIRST, 0, BUFFER(1)),
	ON_FILE(readv, FIRST, 0, { THREADS_TO_VECTORS, 1, 0 }),
	ON_FILE(pread64, FILE_OFFSET, REPEATS, BUFFER(1)),
	ON_FILE(preadv, FILE_OFFSET, REPEATS, { THREADS_TO_VECTORS, 1, 0 }),
	ON_FILE(fstat, FIRST, REPEATS, FIXED(1, sizeof(struct stat))),
	ON_FILE(fstatfs, FIRST, REPEATS, FIXED(1, sizeof(struct statfs))),
	ON_FILE(ioctl, FIRST_TWO, REPEATS),
	ON_FILE(fcntl, FIRST_TWO, REPEATS),
	ON_FILE(epoll_wait, FIRST, 0),
	ON_FILE(epoll_pwait, FIRST, 0),
	ON_FILE(epoll_ctl, FIRST, REPEATS),
	ON_FILE(lseek, FIRST, 0),
	ON_FILE(sendfile, FIRST, 0, FIXED(2, sizeof(off_t))),
	ON_FILE(sendmsg, FIRST, 0),
	ON_FILE(dup, FIRST, OPENS),
	ON_FILE(close, FIRST, 0),
	ON_FILE(flock, FIRST, REPEATS),
	ON_FILE(fsync, FIRST, REPEATS),
	ON_FILE(fdatasync, FIRST, REPEATS),
	ON_FILE(ftruncate, FIRST, REPEATS),
	ON_FILE(fallocate, FIRST, REPEATS),
	ON_FILE(sync_file_range, FIRST, REPEATS),
	ON_FILE(readahead, FIRST, REPEATS),
	ON_FILE(fchdir, FIRST, REPEATS),
	ON_FILE(fchmod, FIRST, REPEATS),
	ON_FILE(fchown, FIRST, REPEATS),
	CALL(mmap, MAPPED_OFFSET, REPEATS),
	CALL(open, FIRST_PATH, OPENS),
	CALL(creat, FIRST_PATH, OPENS),
	CALL(openat, SECOND_PATH, OPENS),
	CALL(stat, FIRST_PATH, REPEATS, FIXED(1, sizeof(struct stat))),
	CALL(lstat, FIRST_PATH, REPEATS, FIXED(1, sizeof(struct stat))),
	CALL(statfs, FIRST_PATH, REPEATS, FIXED(1, sizeof(struct statfs))),
	CALL(readlink, FIRST_PATH, REPEATS, BUFFER(1)),
	CALL(access, FIRST_PATH, REPEATS),
	CALL(chdir, FIRST_PATH, REPEATS),
	CALL(chmod, FIRST_PATH, REPEATS),
	CALL(mkdir, FIRST_PATH, REPEATS),
	CALL(rmdir, FIRST_PATH, REPEATS),
	CALL(rename, FIRST_PATH, REPEATS),
	CALL(link, FIRST_PATH, REPEATS),
	CALL(symlink, FIRST_PATH, REPEATS),
	CALL(unlink, FIRST_PATH, REPEATS),
	ON_FILE(newfstatat, SECOND_PATH, REPEATS, FIXED(2, sizeof(struct stat))),
	ON_FILE(statx, SECOND_PATH, REPEATS, FIXED(4, sizeof(struct statx))),
	ON_FILE(readlinkat, SECOND_PATH, REPEATS, BUFFER(2)),
	ON_FILE(faccessat, SECOND_PATH, REPEATS),
	ON_FILE(faccessat2, SECOND_PATH, REPEATS),
	ON_FILE(mkdirat, SECOND_PATH, REPEATS),
	ON_FILE(renameat, SECOND_PATH, REPEATS),
	ON_FILE(renameat2, SECOND_PATH, REPEATS),
	ON_FILE(linkat, SECOND_PATH, REPEATS),
	ON_FILE(fchmodat, SECOND_PATH, REPEATS),
	ON_FILE(unlinkat, SECOND_PATH, REPEATS),
	ON_FILE(utimensat, SECOND_PATH, REPEATS),
	CALL(poll, NUMBER, 0),
	CALL(ppoll, NUMBER, 0),
	CALL(pipe, NUMBER, 0, FIXED(0, 2 * sizeof(int))),
	CALL(pipe2, NUMBER, 0, FIXED(0, 2 * sizeof(int))),
	CALL(dup2, FIRST_TWO, REPEATS),
	CALL(eventfd2, NUMBER, OPENS),
	CALL(epoll_create1, NUMBER, OPENS),
	CALL(getrandom, NUMBER, 0, BUFFER(0)),
	CALL(getcwd, NUMBER, REPEATS, BUFFER(0)),
	CALL(uname, NUMBER, REPEATS, FIXED(0, sizeof(struct utsname))),
	CALL(sysinfo, NUMBER, REPEATS, FIXED(0, sizeof(struct sysinfo))),
	CALL(times, NUMBER, REPEATS, FIXED(0, sizeof(struct tms))),
	CALL(getrusage, FIRST, REPEATS, FIXED(1, sizeof(struct rusage))),
	CALL(getrlimit, FIRST, REPEATS, FIXED(1, sizeof(struct rlimit))),
	CALL(prlimit64, FIRST_TWO, REPEATS, FIXED(3, sizeof(struct rlimit))),
	CALL(clock_getres, FIRST, REPEATS, FIXED(1, sizeof(struct timespec))),
	CALL(sched_getaffinity, NUMBER, REPEATS, { THREADS_TO_POINTER, 2, 0 }),
	CALL(sched_getparam, NUMBER, REPEATS, FIXED(1, sizeof(int))),
	CALL(sched_getscheduler, NUMBER, REPEATS),
	CALL(sched_get_priority_max, FIRST, REPEATS),
	CALL(sched_get_priority_min, FIRST, REPEATS),
	CALL(getpriority, NUMBER, REPEATS),
	CALL(getppid, NUMBER, REPEATS),
	CALL(getuid, NUMBER, REPEATS),
	CALL(geteuid, NUMBER, REPEATS),
	CALL(getgid, NUMBER, REPEATS),
	CALL(getegid, NUMBER, REPEATS),
	CALL(umask, NUMBER, REPEATS),
	CALL(getpgrp, NUMBER, REPEATS),
	CALL(setrlimit, FIRST, REPEATS),
	CALL(setitimer, FIRST, REPEATS, FIXED(2, sizeof(struct itimerval))),
	CALL(alarm, NUMBER, REPEATS),
	/* clang-format on */
};

/* Its path follows, and then the bytes of its outputs. */
struct answer {
	u64 number;
	__u64 arguments[6];
	u32 path_size;
	struct threads_answer given;
};

struct hs_call_log {
	const struct hs_remote *process;
	GHashTable *calls; /* struct answer, by the thread that is making it */
};

struct hs_call_log *hs_call_log_new(const struct hs_remote *process)
{
	return g_memdup2(
		&(struct hs_call_log){ process, g_hash_table_new_full(NULL, NULL, NULL, g_free) },
		sizeof(struct hs_call_log));
}

void hs_call_log_free(struct hs_call_log *log)
{
	if (log)
		g_hash_table_unref(log->calls);
	g_free(log);
}

static u32 ioctl_output_size(u32 command)
{
	if (command == TCGETS)
		return KERNEL_TERMIOS_BYTES;
	if (command == TIOCGWINSZ)
		return sizeof(struct winsize);
	if (command == FIONREAD || command == TIOCGPGRP)
		return sizeof(int);
	return _IOC_DIR(command) & _IOC_READ ? _IOC_SIZE(command) : 0;
}

static struct threads_output output_of(const struct answer *call, int index)
{
	const struct output_rule *rule = &rules[call->number].outputs[index];
	u64 result = call->given.result;

	if (rule->size || rule->argument || rule->kind)
		return (struct threads_output){ 0, rule->size ?: result, rule->kind,
						rule->argument };
	switch (index ? -1 : (s64)call->number) {
	case SYS_mmap:
		return (struct threads_output){ 0, call->arguments[1], THREADS_TO_MAPPING, 0 };
	case SYS_ioctl:
		return (struct threads_output){ .size = ioctl_output_size(call->arguments[1]),
						.argument = 2 };
	case SYS_poll:
	case SYS_ppoll:
		return (struct threads_output){ .size = (u32)call->arguments[1] *
							sizeof(struct pollfd) };
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (struct threads_output){ .size = result * sizeof(struct epoll_event),
						.argument = 1 };
	default:
		return (struct threads_output){};
	}
}

static u64 append_memory(const struct hs_remote *process, struct hs_buffer *out, u64 address,
			 u64 size)
{
	size = hs_remote_read(process, address, hs_buffer_reserve(out, size), size);
	out->size += size;
	return size;
}

/* Returns how much there was. */
static u64 append_output(const struct hs_remote *process, struct hs_buffer *out,
			 const struct answer *call, const struct threads_output *output)
{
	u64 address = output->kind == THREADS_TO_MAPPING ? (u64)call->given.result
							 : call->arguments[output->argument];
	struct iovec vector;
	u64 done = 0;

	if (output->kind != THREADS_TO_VECTORS)
		return append_memory(process, out, address, output->size);
	for (; done < output->size && hs_remote_read(process, address, &vector, sizeof(vector));
	     address += sizeof(vector))
		done += append_memory(process, out, (u64)vector.iov_base,
				      MIN(vector.iov_len, output->size - done));
	return done;
}

static GBytes *finish(const struct hs_call_log *log, struct answer *call)
{
	enum threads_key key = rules[call->number].key;
	struct hs_buffer out = {};
	char path[PATH_MAX] = "";

	if (key >= THREADS_BY_FIRST_PATH)
		hs_remote_read(log->process, call->arguments[key - THREADS_BY_FIRST_PATH], path,
			       sizeof(path) - 1);
	call->path_size = strlen(path) + 1;
	hs_buffer_bytes(&out, call, sizeof(*call));
	hs_buffer_string(&out, path);
	for (int i = 0; i < THREADS_OUTPUTS && call->given.result >= 0; i++) {
		struct threads_output *output = &call->given.outputs[i];

		*output = output_of(call, i);
		output->size = append_output(log->process, &out, call, output);
	}
	memcpy(out.data, call, sizeof(*call));
	return g_bytes_new_take(g_realloc(out.data, out.size), out.size);
}

/* Code that is mapped later would make system calls of its own. */
static bool is_logged(u64 number, const uint64_t *arguments)
{
	return number < THREADS_CALL_NUMBERS && rules[number].flags &&
	       (number != SYS_mmap ||
		(!(arguments[3] & MAP_ANONYMOUS) && !(arguments[2] & PROT_EXEC) &&
		 arguments[1] <= LARGEST_MAPPING));
}

GBytes *hs_call_log_take(struct hs_call_log *log, pid_t tid)
{
	g_autofree struct answer *call = NULL;
	struct __ptrace_syscall_info stop;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(stop), &stop) < 0)
		return NULL;
	g_hash_table_steal_extended(log->calls, GINT_TO_POINTER(tid), NULL, (void **)&call);
	if (stop.op == PTRACE_SYSCALL_INFO_ENTRY && is_logged(stop.entry.nr, stop.entry.args)) {
		struct answer *begun = g_new0(struct answer, 1);

		begun->number = stop.entry.nr;
		memcpy(begun->arguments, stop.entry.args, sizeof(begun->arguments));
		g_hash_table_insert(log->calls, GINT_TO_POINTER(tid), begun);
	}
	if (stop.op != PTRACE_SYSCALL_INFO_EXIT || !call || stop.exit.rval == -EINTR ||
	    (stop.exit.is_error && stop.exit.rval <= -FIRST_RESTART_CODE))
		return NULL;
	call->given.result = stop.exit.rval;
	return finish(log, call);
}

/* Files that had one number in turn may be open at once in another run, so each gets its own. */
struct descriptors {
	struct hs_u64map renamed; /* from 1 */
	u32 next;
};

static void rename_descriptor(struct descriptors *descriptors, __u64 *descriptor)
{
	u64 *renamed = hs_u64map_at(&descriptors->renamed, (u32)*descriptor);

	*renamed = *renamed ?: (u32)*descriptor + UINT64_C(1);
	*descriptor = *renamed - 1;
}

struct keyed {
	u64 key;
	bool repeats;
	struct threads_answer given;
	const u8 *bytes;
};

static struct keyed key_answer(const struct answer *logged, struct descriptors *descriptors)
{
	const struct rule *rule = &rules[logged->number];
	const char *path = (const char *)(logged + 1);
	struct answer call = *logged;

	if (rule->flags & TAKES_DESCRIPTOR || call.number == SYS_mmap)
		rename_descriptor(descriptors, &call.arguments[call.number == SYS_mmap ? 4 : 0]);
	if (rule->key >= THREADS_BY_FIRST_PATH)
		call.arguments[rule->key - THREADS_BY_FIRST_PATH] = (uintptr_t)path;
	if (rule->flags & OPENS && call.given.result >= 0) {
		u64 *renamed = hs_u64map_at(&descriptors->renamed, call.given.result);

		if (*renamed || call.given.result >= FIRST_NEW_DESCRIPTOR)
			call.given.result = descriptors->next++;
		*renamed = call.given.result + 1;
	}
	return (struct keyed){ threads_key(rule->key, call.number, call.arguments),
			       rule->flags & REPEATS, call.given,
			       (const u8 *)path + call.path_size };
}

HS_DEFINE_ORDER(by_key, struct keyed, HS_COMPARE(a->key, b->key))

void hs_call_log_encode(const GPtrArray *answers, struct hs_buffer *out)
{
	g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(struct keyed));
	struct descriptors descriptors = { .next = FIRST_NEW_DESCRIPTOR };

	for (u32 i = 0; i < answers->len; i++) {
		struct keyed keyed =
			key_answer(g_bytes_get_data(answers->pdata[i], NULL), &descriptors);

		g_array_append_val(sorted, keyed);
	}
	hs_u64map_release(&descriptors.renamed);
	g_array_sort(sorted, by_key); /* which is stable */
	size_t list = sizeof(struct threads_log) + sorted->len * sizeof(struct threads_stream);
	size_t size = list + sorted->len * sizeof(struct threads_answer);

	memset(hs_buffer_reserve(out, size), 0, size);
	out->size = size;
	for (u32 i = 0; i < sorted->len; i++, list += sizeof(struct threads_answer)) {
		struct keyed *at = &g_array_index(sorted, struct keyed, i);
		struct threads_log *log = (struct threads_log *)out->data;

		if (!i || at[-1].key != at->key)
			log->streams[log->stream_count++] =
				(struct threads_stream){ .key = at->key,
							 .answers = THREADS_LOG + list,
							 .repeats = at->repeats };
		log->streams[log->stream_count - 1].count++;
		for (int j = 0; j < THREADS_OUTPUTS; j++) {
			at->given.outputs[j].bytes = THREADS_LOG + out->size;
			hs_buffer_bytes(out, at->bytes, at->given.outputs[j].size);
			at->bytes += at->given.outputs[j].size;
		}
		memcpy(out->data + list, &at->given, sizeof(at->given));
	}
	for (u32 i = 0; i < THREADS_CALL_NUMBERS; i++)
		((struct threads_log *)out->data)->keys[i] = rules[i].key;
}
