/* Functions of the running kernel: their code comes from /proc/kcore. */
#include "base/cursor.h"
#include "code/elf_file.h"
#include "code/provider.h"

/* kallsyms has no sizes. Past this, an address is in code that has no symbol at all. */
#define MAX_KERNEL_FUNCTION_BYTES (64 << 10)

struct kernel_provider {
	struct hs_provider provider;
	struct hs_kernel_symbols symbols;
	struct hs_elf_file *kcore;
};

struct hs_build_id hs_kernel_build_id(void)
{
	g_autofree char *notes = NULL;
	gsize size = 0;

	g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
	for (struct hs_cursor in = hs_cursor_over(notes, size); hs_cursor_left(&in);) {
		u64 name_size = hs_cursor_u32(&in), id_size = hs_cursor_u32(&in);
		u32 type = hs_cursor_u32(&in);
		const char *name = hs_cursor_bytes(&in, (name_size + 3) / 4 * 4);
		const void *id = hs_cursor_bytes(&in, (id_size + 3) / 4 * 4);

		if (name && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
			return hs_build_id_from(id, id_size);
	}
	return (struct hs_build_id){};
}

static struct hs_function *load(struct hs_provider *provider, u64 address)
{
	struct kernel_provider *kernel = (struct kernel_provider *)provider;
	struct hs_extent extent;
	GElf_Phdr segment;

	if (!kernel->symbols.find(kernel->symbols.context, address, &extent) ||
	    address - extent.start >= MAX_KERNEL_FUNCTION_BYTES)
		return NULL;
	struct hs_function *function = g_new0(struct hs_function, 1);

	function->start = function->address = extent.start;
	function->size = MIN(extent.end - extent.start, MAX_KERNEL_FUNCTION_BYTES);
	function->name = g_strdup(extent.name);
	if (kernel->kcore && hs_elf_segment_at_address(kernel->kcore, extent.start, &segment))
		function->bytes = hs_elf_file_read(
			kernel->kcore, extent.start - segment.p_vaddr + segment.p_offset,
			function->size);
	return function;
}

static void close_provider(struct hs_provider *provider)
{
	struct kernel_provider *kernel = (struct kernel_provider *)provider;

	kernel->symbols.destroy(kernel->symbols.context);
	hs_elf_file_close(kernel->kcore);
	g_free(kernel);
}

struct hs_provider *hs_kernel_names_provider_open(struct hs_kernel_symbols symbols)
{
	struct kernel_provider *kernel = g_new0(struct kernel_provider, 1);

	kernel->provider = (struct hs_provider){ .load = load, .close = close_provider };
	kernel->symbols = symbols;
	return &kernel->provider;
}

struct hs_provider *hs_kernel_provider_open(struct hs_kernel_symbols symbols)
{
	struct hs_provider *provider = hs_kernel_names_provider_open(symbols);

	provider->build_id = hs_kernel_build_id();
	((struct kernel_provider *)provider)->kcore = hs_elf_file_open("/proc/kcore");
	return provider;
}
