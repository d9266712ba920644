#include "tracee/remote.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/proc.h"
#include "tracee/markers/arch.h"

struct hs_remote hs_remote_open(pid_t pid)
{
	return (struct hs_remote){ .pid = pid,
				   .memory = hs_proc_open(O_RDWR, "/proc/%d/mem", pid) };
}

void hs_remote_close(struct hs_remote *remote)
{
	hs_close_fd(&remote->memory);
}

void hs_remote_kill(struct hs_remote *remote)
{
	if (!remote->pid)
		return;
	hs_remote_close(remote);
	kill(remote->pid, SIGKILL);
	waitpid(remote->pid, NULL, __WALL);
	remote->pid = 0;
}

size_t hs_remote_read(const struct hs_remote *remote, u64 address, void *bytes, size_t size)
{
	ssize_t got = pread(remote->memory, bytes, size, address);

	return MAX(got, 0);
}

bool hs_remote_write(const struct hs_remote *remote, u64 address, const void *bytes, size_t size)
{
	return pwrite(remote->memory, bytes, size, address) == (ssize_t)size;
}

int hs_step_to_syscall(pid_t tid)
{
	int status;

	do {
		if (ptrace(PTRACE_SYSCALL, tid, 0, 0) || waitpid(tid, &status, __WALL) < 0)
			return -1;
	} while (WIFSTOPPED(status) && WSTOPSIG(status) != (SIGTRAP | 0x80));
	return WIFSTOPPED(status) ? 0 : -1;
}

/* With its signals held back. */
static s64 call_at(u64 code, pid_t tid, long number, const u64 arguments[6])
{
	u64 mask, all = UINT64_MAX;
	s64 result;

	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(all), &all) ||
	    hs_arch_call(tid, code, number, arguments, hs_step_to_syscall, &result) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask))
		return -errno;
	return result;
}

s64 hs_remote_call(const struct hs_remote *remote, pid_t tid, long number, const u64 arguments[6])
{
	u64 code = remote->syscall_code ?: hs_arch_program_counter(tid);
	u8 borrowed[sizeof(hs_arch_syscall_code)];

	if (!remote->syscall_code &&
	    (hs_remote_read(remote, code, borrowed, sizeof(borrowed)) != sizeof(borrowed) ||
	     !hs_remote_write(remote, code, hs_arch_syscall_code, sizeof(borrowed))))
		return -1;
	s64 result = call_at(code, tid, number, arguments);

	if (!remote->syscall_code)
		hs_remote_write(remote, code, borrowed, sizeof(borrowed));
	if (result < 0)
		errno = -result;
	return MAX(result, -1);
}

static void clear_mapping(void *mapping)
{
	g_free(((struct hs_remote_mapping *)mapping)->path);
}

GArray *hs_remote_mappings(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid), *line = NULL;
	GArray *mappings = g_array_new(false, false, sizeof(struct hs_remote_mapping));
	FILE *file = fopen(path, "re");
	size_t capacity = 0;

	g_array_set_clear_func(mappings, clear_mapping);
	while (file && getline(&line, &capacity, file) > 0) {
		struct hs_remote_mapping mapping;
		char rights[5];
		int name;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &mapping.start, &mapping.end, rights, &mapping.offset, &name) != 4)
			continue;
		mapping.is_writable = rights[1] == 'w';
		mapping.is_executable = rights[2] == 'x';
		mapping.is_shared = rights[3] == 's';
		mapping.path = g_strndup(line + name, strcspn(line + name, "\n"));
		g_array_append_val(mappings, mapping);
	}
	if (file)
		fclose(file);
	return mappings;
}
