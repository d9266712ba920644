#include "regions/programs/threaded/restart.h"

#include "tracee/call_log.h"
#include "tracee/input_log.h"

#define INITIAL_FLAGS 0x202

__asm__(".pushsection .rodata\n"
	"threaded_runtime: .incbin \"hwsamp-threaded-runtime\"\n"
	"threaded_runtime_end:\n"
	".popsection");
extern const u8 threaded_runtime[] G_GNUC_INTERNAL, threaded_runtime_end[] G_GNUC_INTERNAL;

_Static_assert(THREADS_DIVERGED_STATUS == HS_DIVERGED_STATUS, "programs fail in one way");

static void add_own(struct hs_memory_image *image, u64 address, const void *bytes, u64 size)
{
	hs_memory_image_map_zeros(image, address, size);
	hs_memory_image_write(image, address, bytes, size);
}

struct hs_mapped_code hs_mapped_code_of(const struct hs_memory_image *image,
					const struct hs_remote_mapping *mapping)
{
	u64 size = mapping->end - mapping->start;
	struct hs_mapped_code code = { .bytes = g_malloc(size),
				       .address = mapping->start,
				       .size = size };

	hs_memory_image_read(image, code.address, code.bytes, size);
	return code;
}

void hs_mapped_code_release(struct hs_mapped_code *code)
{
	g_free(code->bytes);
	hs_u64map_release(&code->entries);
}

static int intercept(struct hs_memory_image *image, const struct hs_remote_mapping *mapping,
		     struct hs_threads_snapshot *snapshot, struct hs_err *err)
{
	__attribute__((cleanup(hs_mapped_code_release))) struct hs_mapped_code code =
		hs_mapped_code_of(image, mapping);
	u64 room = hs_arch_interception_room(&code);
	struct hs_assembly stubs = { .address =
					     hs_memory_image_room_near(image, code.address, room) };
	GArray *threads = snapshot->copy.registers;

	for (int role = 0; role <= ENGINE_END; role++)
		*hs_u64map_at(&code.entries, snapshot->job->addresses[role]) = 1;
	bool has_calls = hs_arch_intercept_syscalls(
		&code, &stubs, (struct engine_registers *)threads->data, threads->len);
	bool has_failed = stubs.code.size && (!stubs.address || stubs.has_failed);

	if (stubs.code.size && !has_failed)
		add_own(image, stubs.address, stubs.code.data, stubs.code.size);
	hs_buffer_release(&stubs.code);
	if (has_calls)
		hs_memory_image_write(image, code.address, code.bytes, code.size);
	return has_failed ? hs_fail(err, ENOSPC, NULL,
				    "there is no room near its code to take over system calls")
			  : 0;
}

static void add_state(struct hs_memory_image *image, const struct hs_threads_snapshot *snapshot)
{
	const struct hs_threads_copy *copy = &snapshot->copy;
	struct threads_state *state = g_aligned_alloc0(1, sizeof(*state), ENGINE_LINE);

	state->alive = copy->threads->len;
	state->pid = copy->pid;
	state->realtime_ns = snapshot->realtime_ns;
	state->monotonic_ns = snapshot->monotonic_ns;
	state->cpu_ns = snapshot->cpu_ns;
	state->heap_end = copy->heap_end;
	state->new_memory = THREADS_NEW_MEMORY;
	for (u32 i = 0; i < state->alive; i++) {
		state->threads[i] = g_array_index(copy->threads, struct threads_thread, i);
		state->last_tid = MAX(state->last_tid, state->threads[i].tid);
	}
	add_own(image, THREADS_STATE, state, sizeof(*state));
	g_aligned_free(state);
}

int hs_restart_prepare(struct hs_memory_image *image, struct hs_threads_snapshot *snapshot,
		       struct hs_err *err)
{
	struct hs_buffer log = {};
	int ret = 0;

	if (snapshot->copy.threads->len > THREADS_MOST)
		return hs_fail(err, E2BIG, NULL, "more than %d threads are alive there",
			       THREADS_MOST);
	add_own(image, THREADS_CODE, threaded_runtime,
		(uintptr_t)threaded_runtime_end - (uintptr_t)threaded_runtime);
	add_state(image, snapshot);
	hs_call_log_encode(snapshot->answers, &log);
	add_own(image, THREADS_LOG, log.data, log.size);
	hs_buffer_release(&log);
	hs_for_each(const struct hs_remote_mapping, at, image->mappings)
		if (!ret && at->is_executable && *at->path != '[')
			ret = intercept(image, at, snapshot, err);
	return ret;
}

/* Returns its size. */
static u64 add_boot(const struct hs_restart *restart, u64 address)
{
	g_autoptr(GArray) zeros =
		hs_memory_image_ranges_without(restart->image, restart->held, restart->missing);
	struct hs_buffer boot = {};

	hs_buffer_bytes(&boot,
			&(struct threads_boot){ .thread_count = restart->registers->len,
						.range_count = zeros->len,
						.patience = restart->patience_s,
						.passes = restart->passes },
			sizeof(struct threads_boot));
	hs_buffer_bytes(&boot, restart->registers->data,
			restart->registers->len * sizeof(struct engine_registers));
	hs_buffer_bytes(&boot, zeros->data, zeros->len * sizeof(struct threads_range));
	add_own(restart->image, address, boot.data, boot.size);
	u64 size = boot.size;

	hs_buffer_release(&boot);
	return size;
}

/* Valgrind notices changes to code only in pages that are copied into place. */
static bool may_change(const struct hs_memory_image *image, u64 address)
{
	const struct hs_remote_mapping *mapping = hs_memory_image_mapping_at(image, address);

	return mapping ? mapping->is_writable
		       : address < THREADS_CODE && address >= THREADS_NEW_MEMORY;
}

static void mark_changing_code(const struct hs_restart *restart)
{
	hs_for_each(const struct hs_window_block, block, restart->window->blocks) {
		struct hs_window_page *page = hs_window_page_at(restart->window, block->address);

		if (page && !page->holds_code) {
			page->holds_code = true;
			page->is_rewritten = may_change(restart->image, page->address);
		}
	}
}

static void read_pages(const struct hs_memory_image *image, const GArray *addresses, u8 *bytes)
{
	const u64 *all = (const u64 *)addresses->data;

	for (u32 first = 0, end = 0; first < addresses->len; first = end) {
		while (end < addresses->len && all[end] - all[first] == (end - first) * HS_PAGE)
			end++;
		hs_memory_image_read(image, all[first], bytes + first * HS_PAGE,
				     (end - first) * HS_PAGE);
	}
}

int hs_restart_write(const struct hs_restart *restart, const char *path, u64 *passes_offset,
		     struct hs_err *err)
{
	u64 boot = THREADS_BOOTS + restart->generation * THREADS_BOOT_ROOM;
	u64 boot_end = boot + add_boot(restart, boot);
	g_autoptr(GArray) held = g_array_copy((GArray *)restart->held);
	g_autoptr(GArray) annexes = g_array_new(false, false, sizeof(struct hs_annex));
	g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
	struct hs_patches patches = { .annexes = annexes,
				      .probe = restart->probe,
				      .passes = restart->passes };
	struct hs_program_contents contents = restart->contents;
	struct hs_window *window = restart->window;

	for (u64 at = boot; at < boot_end; at += HS_PAGE)
		g_array_append_val(held, at);
	hs_addresses_settle(held);
	g_autofree struct hs_window_page *pages = g_new0(struct hs_window_page, held->len);
	g_autofree u8 *bytes = g_malloc_n(held->len, HS_PAGE);

	read_pages(restart->image, held, bytes);
	for (u32 i = 0; i < held->len; i++) {
		pages[i].address = g_array_index(held, u64, i);
		pages[i].contents = bytes + i * HS_PAGE;
		pages[i].has_data = !hs_is_zero(pages[i].contents, HS_PAGE);
		g_hash_table_insert(by_address, GSIZE_TO_POINTER(pages[i].address), &pages[i]);
	}
	window->pages = by_address;
	window->registers =
		(struct engine_registers){ .pc = THREADS_START, .flags = INITIAL_FLAGS };
	window->registers.general[HS_STACK_POINTER] = HS_RUNTIME_END - sizeof(u64);
	window->registers.general[HS_FIRST_ARGUMENT] = boot;
	memcpy(window->registers.fxsave,
	       g_array_index(restart->registers, struct engine_registers, 0).fxsave,
	       sizeof(window->registers.fxsave));
	mark_changing_code(restart);
	contents.window = window;
	contents.patches = &patches;
	int ret = hs_program_write(&contents, path, passes_offset, err);

	window->pages = NULL;
	return ret;
}
