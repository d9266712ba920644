/*
 * Calls that move much data, or change mappings, are known by name. For all others, the page after
 * each argument that may be a pointer is compared before and after, so no table of ioctls is
 * needed.
 */
#include "tracee/syscall_effects.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hwsamp_engine.h"

#define LOWEST_POINTER 0x10000
#define MARGIN 64 /* around a change: bytes that were written, but happened to be the same */
#define WHOLE_PAGES(size) (((size) + HS_PAGE - 1) & -HS_PAGE)

void hs_effects_init(struct hs_effects *effects, const struct hs_remote *remote)
{
	effects->remote = remote;
	effects->files = g_array_new(false, false, sizeof(int));
	g_array_set_clear_func(effects->files, (GDestroyNotify)hs_close_fd);
	effects->heap_end = hs_remote_call(remote, remote->pid, SYS_brk, (u64[6]){});
}

void hs_effects_release(struct hs_effects *effects)
{
	hs_buffer_release(&effects->encoded);
	g_array_unref(effects->files);
}

void hs_effects_clear(struct hs_effects *effects)
{
	effects->encoded.size = effects->count = 0;
}

static void add(struct hs_effects *effects, struct engine_effect effect)
{
	hs_buffer_bytes(&effects->encoded, &effect, sizeof(effect));
	effects->count++;
}

static void add_pages(struct hs_effects *effects, enum engine_effect_kind kind, u64 start, u64 end)
{
	if (WHOLE_PAGES(start) < WHOLE_PAGES(end))
		add(effects, (struct engine_effect){ kind, -1, WHOLE_PAGES(start),
						     WHOLE_PAGES(end) - WHOLE_PAGES(start), 0 });
}

void hs_effects_add_write(struct hs_effects *effects, u64 address, u64 size)
{
	struct engine_effect effect = { .kind = ENGINE_WRITE, .address = address };
	u8 *room = hs_buffer_reserve(&effects->encoded, sizeof(effect) + size);

	effect.size = hs_remote_read(effects->remote, address, room + sizeof(effect), size);
	if (!effect.size)
		return;
	add(effects, effect);
	effects->encoded.size += effect.size;
}

void hs_effects_of_beginning(struct hs_effects *effects, u64 skipped)
{
	g_autoptr(GArray) mappings = hs_remote_mappings(effects->remote->pid);

	hs_for_each(const struct hs_remote_mapping, at, mappings) {
		bool is_fixed = g_path_is_absolute(at->path) && !at->is_writable && !at->is_shared;

		if (at->is_executable && at->path[0] != '[')
			add_pages(effects, is_fixed ? ENGINE_FIXED_CODE : ENGINE_CHANGING_CODE,
				  at->start, at->end);
		if (at->is_shared && at->is_writable && at->start != skipped)
			hs_effects_add_write(effects, at->start, at->end - at->start);
	}
}

/* Our own descriptor for the process's regular file @theirs, or -1. */
static int hold_file(struct hs_effects *effects, int theirs)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", effects->remote->pid, theirs);
	struct stat wanted, held;

	if (stat(path, &wanted) || !S_ISREG(wanted.st_mode))
		return -1;
	for (u32 i = 0; i < effects->files->len; i++)
		if (!fstat(g_array_index(effects->files, int, i), &held) &&
		    held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino)
			return g_array_index(effects->files, int, i);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		g_array_append_val(effects->files, fd);
	return fd;
}

static void add_mmap(struct hs_effects *effects, u64 address)
{
	const u64 *arguments = effects->arguments;
	u64 size = WHOLE_PAGES(arguments[1]), rights = arguments[2], flags = arguments[3];
	int fd = flags & MAP_ANONYMOUS ? -1 : hold_file(effects, arguments[4]);
	/* By the time of the replay, such a file holds what the program wrote later. */
	bool is_written = fd >= 0 && flags & MAP_SHARED && rights & PROT_WRITE;

	add(effects, (struct engine_effect){ fd < 0 || is_written ? ENGINE_ZERO : ENGINE_MAP, fd,
					     address, size, arguments[5] });
	if (rights & PROT_EXEC)
		add_pages(effects,
			  fd < 0 || rights & PROT_WRITE ? ENGINE_CHANGING_CODE : ENGINE_FIXED_CODE,
			  address, address + size);
	if (is_written)
		hs_effects_add_write(effects, address, size);
}

/* False if it is no call that deals in mappings. */
static bool add_mapping_change(struct hs_effects *effects, u64 result)
{
	u64 start = effects->arguments[0], size = effects->arguments[1],
	    third = effects->arguments[2];

	switch (effects->number) {
	case SYS_mmap:
		add_mmap(effects, result);
		return true;
	case SYS_mremap:
		if (result != start)
			add(effects,
			    (struct engine_effect){ ENGINE_MOVE, -1, result,
						    WHOLE_PAGES(MIN(size, third)), start });
		add_pages(effects, ENGINE_ZERO, result + size, result + third);
		return true;
	case SYS_brk:
		add_pages(effects, ENGINE_ZERO, effects->heap_end, result);
		effects->heap_end = result;
		return true;
	case SYS_madvise:
		if (third == MADV_DONTNEED || third == MADV_REMOVE)
			add_pages(effects, ENGINE_ZERO, start, start + size);
		return true;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		if (third & PROT_EXEC)
			add_pages(effects, ENGINE_CHANGING_CODE, start, start + size);
		return true;
	default:
		return false;
	}
}

static void add_vectors(struct hs_effects *effects, u64 vectors, u64 count, u64 size)
{
	struct iovec vector;

	for (u64 i = 0; i < count && size; i++) {
		if (!hs_remote_read(effects->remote, vectors + i * sizeof(vector), &vector,
				    sizeof(vector)))
			return;
		hs_effects_add_write(effects, (u64)vector.iov_base, MIN(size, vector.iov_len));
		size -= MIN(size, vector.iov_len);
	}
}

static void add_data(struct hs_effects *effects, u64 size)
{
	const u64 *arguments = effects->arguments;
	struct msghdr message = {};

	switch (effects->number) {
	case SYS_read:
	case SYS_pread64:
	case SYS_getdents:
	case SYS_getdents64:
	case SYS_recvfrom:
		return hs_effects_add_write(effects, arguments[1], size);
	case SYS_getrandom:
		return hs_effects_add_write(effects, arguments[0], size);
	case SYS_readv:
	case SYS_preadv:
	case SYS_preadv2:
		return add_vectors(effects, arguments[1], arguments[2], size);
	case SYS_recvmsg:
		hs_remote_read(effects->remote, arguments[1], &message, sizeof(message));
		hs_effects_add_write(effects, (u64)message.msg_name, message.msg_namelen);
		hs_effects_add_write(effects, (u64)message.msg_control, message.msg_controllen);
		return add_vectors(effects, (u64)message.msg_iov, message.msg_iovlen, size);
	default:
		return;
	}
}

/* Those that write nothing else, and are frequent or known by name. */
static bool needs_no_comparison(u64 number)
{
	static const u16 numbers[] = {
		SYS_read,	  SYS_pread64, SYS_readv,    SYS_getdents, SYS_getdents64,
		SYS_getrandom,	  SYS_write,   SYS_pwrite64, SYS_writev,   SYS_close,
		SYS_lseek,	  SYS_openat,  SYS_mmap,     SYS_munmap,   SYS_mremap,
		SYS_brk,	  SYS_madvise, SYS_mprotect, SYS_getpid,   SYS_gettid,
		SYS_rt_sigreturn,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (numbers[i] == number)
			return true;
	return false;
}

void hs_effects_before_syscall(struct hs_effects *effects, u64 number, const u64 *arguments)
{
	effects->number = number;
	memcpy(effects->arguments, arguments, sizeof(effects->arguments));
	for (int i = 0; i < HS_SYSCALL_ARGUMENTS; i++)
		effects->before[i].size =
			needs_no_comparison(number) || (s64)arguments[i] < LOWEST_POINTER
				? 0
				: hs_remote_read(effects->remote, arguments[i],
						 effects->before[i].bytes, HS_PAGE);
}

static void add_differences(struct hs_effects *effects)
{
	struct {
		u64 first, last;
	} changed[HS_SYSCALL_ARGUMENTS] = {};

	for (int i = 0; i < HS_SYSCALL_ARGUMENTS; i++) {
		u64 address = effects->arguments[i];
		const u8 *before = effects->before[i].bytes;
		u8 after[HS_PAGE];
		size_t size = effects->before[i].size
				      ? hs_remote_read(effects->remote, address, after,
						       effects->before[i].size)
				      : 0;
		size_t first = 0, end = size;

		if (!memcmp(before, after, size))
			continue;
		while (before[first] == after[first])
			first++;
		while (before[end - 1] == after[end - 1])
			end--;
		bool is_known = false;

		for (int j = 0; j < i; j++)
			is_known |= changed[j].first <= address + first &&
				    address + end <= changed[j].last;
		if (is_known)
			continue;
		changed[i].first = address + (first > MARGIN ? first - MARGIN : 0);
		changed[i].last = address + MIN(end + MARGIN, size);
		hs_effects_add_write(effects, changed[i].first, changed[i].last - changed[i].first);
	}
}

void hs_effects_after_syscall(struct hs_effects *effects, s64 result)
{
	if (result >= 0 && !add_mapping_change(effects, result))
		add_data(effects, result);
	add_differences(effects);
}
