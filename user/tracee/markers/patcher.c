/*
 * A counter is a jump written over the program's code, in its memory only. It leads to a stub,
 * which counts the hit, runs the displaced instructions and goes back: a trampoline, as in Hunt and
 * Brubacher, "Detours", 1999. A hit costs a nanosecond or two, where a breakpoint costs
 * microseconds.
 *
 * The jump reaches 2 GiB, so each code segment gets its own stubs, mapped just below it by a system
 * call that the stopped target is made to run. Counts go to memory that is shared with us (slot.h).
 * Libraries that are loaded later are patched from a trap on the loader's hook for debuggers.
 */
#include "tracee/markers/patcher.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/proc.h"
#include "tracee/markers/arch.h"

#define LOWEST_ADDRESS 0x10000 /* the usual vm.mmap_min_addr */
#define SLOTS_HINT (UINT64_C(0x3a) << 40) /* far from all else, so the layout stays as it was */

struct hs_patcher {
	struct hs_remote remote;
	enum hs_runtime runtime;
	const struct hs_counter_plan *plan;
	u64 hook; /* the loader's function for debuggers, or 0 */
	u8 hook_code[sizeof(hs_arch_trap_code)];
	struct {
		u64 address; /* in the target; 0 unless it is in place */
		u8 code[HS_ARCH_MAX_PATCH];
	} patches[HS_MAX_COUNTERS];
};

static bool memory_holds(const struct hs_patcher *patcher, u64 address, const u8 *code, size_t size)
{
	u8 found[HS_ARCH_MAX_PATCH];

	return hs_remote_read(&patcher->remote, address, found, size) == size &&
	       !memcmp(found, code, size);
}

static bool find_bias(const GArray *mappings, const struct hs_binary *binary, u64 *bias)
{
	const struct hs_code_segment *first = binary->segments;

	hs_for_each(const struct hs_remote_mapping, at, mappings) {
		if (at->is_executable && !at->is_shared &&
		    first->offset - at->offset < at->end - at->start &&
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

	hs_for_each(const struct hs_remote_mapping, at, mappings) {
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
	g_autoptr(GArray) mappings = hs_remote_mappings(tid);
	__attribute__((cleanup(hs_buffer_release))) struct hs_buffer page = {};

	hs_arch_emit_runtime(&page, patcher->runtime);
	u64 size = (page.size + (end - first) * HS_ARCH_MAX_STUB + HS_PAGE) / HS_PAGE * HS_PAGE;
	s64 stubs = hs_remote_call(
		&patcher->remote, tid, SYS_mmap,
		(u64[6]){
			find_room(mappings, bias + segment_of(patcher->plan, first)->address, size),
			size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1 });
	bool done = stubs > 0;

	for (u32 i = first; i < end && done; i++) {
		struct hs_patch_site site = site_of(patcher, i, bias);
		bool fits = !patcher->plan->counters[i].retired &&
			    memory_holds(patcher, bias + site.address,
					 hs_binary_code(binary, site.address), site.size) &&
			    hs_arch_emit_stub(&page, stubs, &site, patcher->patches[i].code);

		patcher->patches[i].address = fits ? bias + site.address : 0;
		done = !fits || hs_remote_write(&patcher->remote, bias + site.address,
						patcher->patches[i].code, site.size);
	}
	if (!done || !hs_remote_write(&patcher->remote, stubs, page.data, page.size))
		return hs_fail_errno(err, NULL, "cannot place counters in the memory of %s",
				     binary->path);
	return 0;
}

/* A library that was closed and opened again has lost its patches, and gets them anew. */
static int patch_loaded(struct hs_patcher *patcher, pid_t tid, struct hs_err *err)
{
	const struct hs_counter_plan *plan = patcher->plan;
	g_autoptr(GArray) mappings = hs_remote_mappings(tid);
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
	g_autoptr(GArray) mappings = hs_remote_mappings(patcher->remote.pid);
	hs_auto(hs_binary) struct hs_binary *loader = NULL;
	u64 base = loader_address(patcher->remote.pid), bias;
	struct hs_err none;

	for (u32 i = 0; i < mappings->len && !loader; i++)
		if (g_array_index(mappings, struct hs_remote_mapping, i).start == base)
			hs_binary_open("",
				       g_array_index(mappings, struct hs_remote_mapping, i).path,
				       &loader, &none);
	u64 function = loader ? hs_binary_symbol(loader, "_dl_debug_state") : 0;

	if (!function || !hs_binary_segment(loader, function) ||
	    !find_bias(mappings, loader, &bias))
		return;
	memcpy(patcher->hook_code, hs_binary_code(loader, function), sizeof(patcher->hook_code));
	if (hs_remote_write(&patcher->remote, bias + function, hs_arch_trap_code,
			    sizeof(hs_arch_trap_code)))
		patcher->hook = bias + function;
}

static bool map_syscall_page(struct hs_remote *remote)
{
	s64 page = hs_remote_call(remote, remote->pid, SYS_mmap,
				  (u64[6]){ SLOTS_HINT - HS_PAGE, HS_PAGE, PROT_READ | PROT_EXEC,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1 });

	remote->syscall_code = page;
	return page > 0 &&
	       hs_remote_write(remote, page, hs_arch_syscall_code, sizeof(hs_arch_syscall_code));
}

/* The target makes the memory itself, so no descriptor has to survive a wrapper script. */
static bool share_slots(struct hs_patcher *patcher, size_t size, int *fd, u64 *address)
{
	u64 empty_name = patcher->remote.syscall_code + sizeof(hs_arch_syscall_code);
	s64 theirs = hs_remote_call(&patcher->remote, patcher->remote.pid, SYS_memfd_create,
				    (u64[6]){ empty_name });

	if (theirs < 0)
		return false;
	*fd = hs_proc_open(O_RDWR, "/proc/%d/fd/%d", patcher->remote.pid, (int)theirs);
	bool is_sized = *fd >= 0 && !ftruncate(*fd, size);

	*address = is_sized ? hs_remote_call(&patcher->remote, patcher->remote.pid, SYS_mmap,
					     (u64[6]){ SLOTS_HINT, size, PROT_READ | PROT_WRITE,
						       MAP_SHARED, theirs })
			    : -1;
	int cause = errno;

	hs_remote_call(&patcher->remote, patcher->remote.pid, SYS_close, (u64[6]){ theirs });
	errno = cause;
	return (s64)*address > 0;
}

int hs_patcher_open(pid_t pid, const struct hs_counter_plan *plan, size_t slots_size, int *slots_fd,
		    u64 *slots_address, struct hs_patcher **out, struct hs_err *err)
{
	hs_auto(hs_patcher) struct hs_patcher *patcher = g_new0(struct hs_patcher, 1);

	patcher->plan = plan;
	patcher->remote = hs_remote_open(pid);
	if (!map_syscall_page(&patcher->remote) ||
	    !share_slots(patcher, slots_size, slots_fd, slots_address))
		return hs_fail_errno(
			err, "raise ulimit -v and ulimit -f by that much, or leave the sandbox",
			"cannot share %zu MiB of counters with process %d", slots_size >> 20, pid);
	*out = g_steal_pointer(&patcher);
	return 0;
}

int hs_patcher_start(struct hs_patcher *patcher, enum hs_runtime runtime, struct hs_err *err)
{
	patcher->runtime = runtime;
	hook_loader(patcher);
	return patch_loaded(patcher, patcher->remote.pid, err);
}

void hs_patcher_close(struct hs_patcher *patcher)
{
	if (patcher)
		hs_remote_close(&patcher->remote);
	g_free(patcher);
}

int hs_patcher_handle_trap(struct hs_patcher *patcher, pid_t tid, struct hs_err *err)
{
	if (!patcher->hook || hs_arch_return_from_trap(tid, patcher->hook))
		return 0;
	return patch_loaded(patcher, tid, err) ?: 1;
}

static void restore_code(const struct hs_patcher *patcher, const struct hs_remote *remote,
			 u32 counter)
{
	struct hs_patch_site site = site_of(patcher, counter, 0);

	hs_remote_write(remote, patcher->patches[counter].address,
			hs_binary_code(site.binary, site.address), site.size);
}

void hs_patcher_remove_retired(struct hs_patcher *patcher)
{
	for (u32 i = 0; i < patcher->plan->count; i++) {
		if (!patcher->plan->counters[i].retired || !is_in_place(patcher, i))
			continue;
		restore_code(patcher, &patcher->remote, i);
		patcher->patches[i].address = 0;
	}
}

void hs_patcher_release_copy(const struct hs_patcher *patcher, pid_t copy, bool keeps_counters)
{
	hs_auto_remote struct hs_remote remote = hs_remote_open(copy);

	if (patcher->hook)
		hs_remote_write(&remote, patcher->hook, patcher->hook_code,
				sizeof(patcher->hook_code));
	for (u32 i = 0; !keeps_counters && i < patcher->plan->count; i++)
		if (is_in_place(patcher, i))
			restore_code(patcher, &remote, i);
}

const struct hs_remote *hs_patcher_remote(const struct hs_patcher *patcher)
{
	return &patcher->remote;
}

void hs_patcher_locate(const struct hs_patcher *patcher, const GArray *mappings,
		       u64 addresses[HS_MAX_COUNTERS])
{
	const struct hs_counter_plan *plan = patcher->plan;
	u64 bias;

	for (u32 i = 0; i < plan->count; i++)
		addresses[i] =
			find_bias(mappings, plan->binaries->pdata[plan->counters[i].binary], &bias)
				? bias + plan->counters[i].address
				: 0;
}

u64 hs_patcher_address(const struct hs_patcher *patcher, u32 counter)
{
	return patcher->patches[counter].address;
}

bool hs_patcher_is_at_call(const struct hs_patcher *patcher, u32 counter)
{
	return hs_arch_patch_calls(patcher->patches[counter].code);
}
