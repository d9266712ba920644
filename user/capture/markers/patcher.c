#include "capture/markers/patcher.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "capture/markers/arch.h"

#define PAGE 4096
#define LOWEST_ADDRESS 0x10000 /* the usual vm.mmap_min_addr */
#define SLOTS_HINT (UINT64_C(0x3a) << 40) /* far from all else, so the layout stays as it was */

struct mapping {
	u64 start, end, offset;
	bool executable;
	char *path;
};

struct hs_patcher {
	pid_t pid;
	int memory;
	const struct hs_counter_plan *plan;
	u64 syscall_code; /* where in the target a system call instruction is */
	u64 hook; /* the loader's function for debuggers, or 0 */
	u8 hook_code[sizeof(hs_arch_trap_code)];
	struct {
		u64 address; /* in the target; 0 unless it is in place */
		u8 code[HS_ARCH_MAX_PATCH];
	} patches[HS_MAX_COUNTERS];
};

int hs_step_to_syscall(pid_t tid)
{
	int status;

	do {
		if (ptrace(PTRACE_SYSCALL, tid, 0, 0) || waitpid(tid, &status, __WALL) < 0)
			return -1;
	} while (WIFSTOPPED(status) && WSTOPSIG(status) != (SIGTRAP | 0x80));
	return WIFSTOPPED(status) ? 0 : -1;
}

static bool write_memory(int memory, u64 address, const void *bytes, size_t size)
{
	return pwrite(memory, bytes, size, address) == (ssize_t)size;
}

static bool memory_holds(const struct hs_patcher *patcher, u64 address, const u8 *code, size_t size)
{
	u8 found[HS_ARCH_MAX_PATCH];

	return pread(patcher->memory, found, size, address) == (ssize_t)size &&
	       !memcmp(found, code, size);
}

/* A system call in the target, with its signals held back. Returns -1 and sets errno on failure. */
static s64 call(const struct hs_patcher *patcher, pid_t tid, long number, const u64 arguments[6])
{
	u64 mask, all = UINT64_MAX;
	s64 result;

	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(all), &all) ||
	    hs_arch_call(tid, patcher->syscall_code, number, arguments, hs_step_to_syscall,
			 &result) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask))
		return -1;
	if (result < 0)
		errno = -result;
	return result < 0 ? -1 : result;
}

static void clear_mapping(void *mapping)
{
	g_free(((struct mapping *)mapping)->path);
}

static GArray *read_mappings(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid), *line = NULL;
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	FILE *file = fopen(path, "re");
	size_t capacity = 0;

	g_array_set_clear_func(mappings, clear_mapping);
	while (file && getline(&line, &capacity, file) > 0) {
		struct mapping mapping;
		char rights[5];
		int name;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &mapping.start, &mapping.end, rights, &mapping.offset, &name) != 4)
			continue;
		mapping.executable = rights[2] == 'x' && rights[3] == 'p';
		mapping.path = g_strndup(line + name, strcspn(line + name, "\n"));
		g_array_append_val(mappings, mapping);
	}
	if (file)
		fclose(file);
	return mappings;
}

static bool find_bias(const GArray *mappings, const struct hs_binary *binary, u64 *bias)
{
	const struct hs_code_segment *first = binary->segments;

	for (u32 i = 0; i < mappings->len; i++) {
		const struct mapping *at = &g_array_index(mappings, struct mapping, i);

		if (at->executable && first->offset - at->offset < at->end - at->start &&
		    !strcmp(at->path, binary->path)) {
			*bias = at->start + first->offset - at->offset - first->address;
			return true;
		}
	}
	return false;
}

/* The nearest room below @code, since the heap and the stack grow into what is above. */
static u64 find_room(const GArray *mappings, u64 code, u64 size)
{
	u64 free_from = LOWEST_ADDRESS, room = 0;

	for (u32 i = 0; i < mappings->len; i++) {
		const struct mapping *at = &g_array_index(mappings, struct mapping, i);

		if (at->start > code)
			break;
		if (at->start >= free_from + size)
			room = at->start - size;
		free_from = at->end;
	}
	return room;
}

static struct hs_patch_site site_of(const struct hs_patcher *patcher, u32 counter, u64 bias)
{
	const struct hs_counter_plan *plan = patcher->plan;

	return (struct hs_patch_site){ plan->binaries->pdata[plan->counters[counter].binary], bias,
				       plan->counters[counter].address, plan->patch_sizes[counter],
				       counter };
}

static bool is_in_place(const struct hs_patcher *patcher, u32 counter)
{
	return patcher->patches[counter].address &&
	       memory_holds(patcher, patcher->patches[counter].address,
			    patcher->patches[counter].code, patcher->plan->patch_sizes[counter]);
}

static const struct hs_code_segment *segment_of(const struct hs_counter_plan *plan, u32 counter)
{
	return hs_binary_segment(plan->binaries->pdata[plan->counters[counter].binary],
				 plan->counters[counter].address);
}

/* Patches counters @first to @end, which are those of one segment: others may be out of reach. */
static int patch_segment(struct hs_patcher *patcher, pid_t tid, u32 first, u32 end, u64 bias,
			 struct hs_err *err)
{
	const struct hs_binary *binary = site_of(patcher, first, bias).binary;
	g_autoptr(GArray) mappings = read_mappings(tid);
	__attribute__((cleanup(hs_buffer_release))) struct hs_buffer page = {};

	hs_arch_emit_runtime(&page);
	u64 size = (page.size + (end - first) * HS_ARCH_MAX_STUB + PAGE) / PAGE * PAGE;
	s64 stubs =
		call(patcher, tid, SYS_mmap,
		     (u64[6]){ find_room(mappings, bias + segment_of(patcher->plan, first)->address,
					 size),
			       size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1 });
	bool done = stubs > 0;

	for (u32 i = first; i < end && done; i++) {
		struct hs_patch_site site = site_of(patcher, i, bias);
		bool fits = !patcher->plan->counters[i].retired &&
			    memory_holds(patcher, bias + site.address,
					 hs_binary_code(binary, site.address), site.size) &&
			    hs_arch_emit_stub(&page, stubs, &site, patcher->patches[i].code);

		patcher->patches[i].address = fits ? bias + site.address : 0;
		done = !fits || write_memory(patcher->memory, bias + site.address,
					     patcher->patches[i].code, site.size);
	}
	if (!done || !write_memory(patcher->memory, stubs, page.data, page.size))
		return hs_fail_errno(err, NULL, "cannot place counters in the memory of %s",
				     binary->path);
	return 0;
}

/* A library that was closed and opened again has lost its patches, and gets them anew. */
static int patch_loaded(struct hs_patcher *patcher, pid_t tid, struct hs_err *err)
{
	const struct hs_counter_plan *plan = patcher->plan;
	g_autoptr(GArray) mappings = read_mappings(tid);
	int ret = 0;

	for (u32 first = 0, end; first < plan->count && !ret; first = end) {
		u32 binary = plan->counters[first].binary;
		bool patched = false, wanted = false;
		u64 bias;

		for (end = first;
		     end < plan->count && segment_of(plan, end) == segment_of(plan, first); end++) {
			patched = patched || is_in_place(patcher, end);
			wanted |= !plan->counters[end].retired;
		}
		if (wanted && !patched && find_bias(mappings, plan->binaries->pdata[binary], &bias))
			ret = patch_segment(patcher, tid, first, end, bias, err);
	}
	return ret;
}

static u64 loader_address(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/auxv", pid), *data = NULL;
	size_t size = 0;

	g_file_get_contents(path, &data, &size, NULL);
	for (size_t i = 0; i < size / sizeof(Elf64_auxv_t); i++)
		if (((Elf64_auxv_t *)data)[i].a_type == AT_BASE)
			return ((Elf64_auxv_t *)data)[i].a_un.a_val;
	return 0;
}

/* The loader calls an empty function after mapping libraries and before running any of them. */
static void hook_loader(struct hs_patcher *patcher)
{
	g_autoptr(GArray) mappings = read_mappings(patcher->pid);
	hs_auto(hs_binary) struct hs_binary *loader = NULL;
	u64 base = loader_address(patcher->pid), bias;
	struct hs_err none;

	for (u32 i = 0; i < mappings->len && !loader; i++)
		if (g_array_index(mappings, struct mapping, i).start == base)
			hs_binary_open("", g_array_index(mappings, struct mapping, i).path, &loader,
				       &none);
	u64 function = loader ? hs_binary_symbol(loader, "_dl_debug_state") : 0;

	if (!function || !hs_binary_segment(loader, function) ||
	    !find_bias(mappings, loader, &bias))
		return;
	memcpy(patcher->hook_code, hs_binary_code(loader, function), sizeof(patcher->hook_code));
	if (write_memory(patcher->memory, bias + function, hs_arch_trap_code,
			 sizeof(hs_arch_trap_code)))
		patcher->hook = bias + function;
}

/* Borrows the next instruction's bytes for one system call, which maps a page for the rest. */
static bool map_syscall_page(struct hs_patcher *patcher)
{
	u64 borrowed = hs_arch_program_counter(patcher->pid);
	u8 saved[sizeof(hs_arch_syscall_code)];

	patcher->syscall_code = borrowed;
	if (pread(patcher->memory, saved, sizeof(saved), borrowed) != sizeof(saved) ||
	    !write_memory(patcher->memory, borrowed, hs_arch_syscall_code, sizeof(saved)))
		return false;
	s64 page = call(patcher, patcher->pid, SYS_mmap,
			(u64[6]){ SLOTS_HINT - PAGE, PAGE, PROT_READ | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1 });

	patcher->syscall_code = page;
	return write_memory(patcher->memory, borrowed, saved, sizeof(saved)) && page > 0 &&
	       write_memory(patcher->memory, page, hs_arch_syscall_code, sizeof(saved));
}

/* The target makes the memory itself, so no descriptor has to survive a wrapper script. */
static bool share_slots(struct hs_patcher *patcher, size_t size, int *fd, u64 *address)
{
	u64 empty_name = patcher->syscall_code + sizeof(hs_arch_syscall_code);
	s64 theirs = call(patcher, patcher->pid, SYS_memfd_create, (u64[6]){ empty_name });
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", patcher->pid, (int)theirs);

	if (theirs < 0)
		return false;
	bool is_sized = (*fd = open(path, O_RDWR | O_CLOEXEC)) >= 0 && !ftruncate(*fd, size);

	*address = is_sized ? call(patcher, patcher->pid, SYS_mmap,
				   (u64[6]){ SLOTS_HINT, size, PROT_READ | PROT_WRITE, MAP_SHARED,
					     theirs })
			    : -1;
	int cause = errno;

	call(patcher, patcher->pid, SYS_close, (u64[6]){ theirs });
	errno = cause;
	return (s64)*address > 0;
}

static int open_memory(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);

	return open(path, O_RDWR | O_CLOEXEC);
}

int hs_patcher_open(pid_t pid, const struct hs_counter_plan *plan, size_t slots_size, int *slots_fd,
		    u64 *slots_address, struct hs_patcher **out, struct hs_err *err)
{
	hs_auto(hs_patcher) struct hs_patcher *patcher = g_new0(struct hs_patcher, 1);

	patcher->pid = pid;
	patcher->plan = plan;
	patcher->memory = open_memory(pid);
	if (patcher->memory < 0 || !map_syscall_page(patcher) ||
	    !share_slots(patcher, slots_size, slots_fd, slots_address))
		return hs_fail_errno(
			err, "raise ulimit -v and ulimit -f by that much, or leave the sandbox",
			"cannot share %zu MiB of counters with process %d", slots_size >> 20, pid);
	*out = g_steal_pointer(&patcher);
	return 0;
}

int hs_patcher_start(struct hs_patcher *patcher, struct hs_err *err)
{
	hook_loader(patcher);
	return patch_loaded(patcher, patcher->pid, err);
}

void hs_patcher_close(struct hs_patcher *patcher)
{
	if (patcher)
		hs_close_fd(&patcher->memory);
	g_free(patcher);
}

int hs_patcher_handle_trap(struct hs_patcher *patcher, pid_t tid, struct hs_err *err)
{
	if (!patcher->hook || hs_arch_return_from_trap(tid, patcher->hook))
		return 0;
	return patch_loaded(patcher, tid, err) ?: 1;
}

void hs_patcher_remove_retired(struct hs_patcher *patcher)
{
	for (u32 i = 0; i < patcher->plan->count; i++) {
		if (!patcher->plan->counters[i].retired || !is_in_place(patcher, i))
			continue;
		struct hs_patch_site site = site_of(patcher, i, 0);

		write_memory(patcher->memory, patcher->patches[i].address,
			     hs_binary_code(site.binary, site.address), site.size);
		patcher->patches[i].address = 0;
	}
}

void hs_patcher_release_copy(const struct hs_patcher *patcher, pid_t copy)
{
	hs_auto_fd int memory = open_memory(copy);

	if (patcher->hook)
		write_memory(memory, patcher->hook, patcher->hook_code, sizeof(patcher->hook_code));
}
