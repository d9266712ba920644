/* The kernel's symbols from /proc/kallsyms, or a copy. To a user who may not see addresses, it has
 * none. */
#include "base/file.h"
#include "code/provider.h"

#define MAX_KALLSYMS_BYTES (256 << 20)

struct kallsyms {
	char *text;
	GArray *extents;
	u64 start, end; /* of the addresses that it holds for */
	u64 shift; /* from its addresses to those asked about */
};

/* Lines are "ADDRESS TYPE NAME", then perhaps "\t[MODULE]". */
static void add_symbol(char *line, GArray *extents)
{
	char *rest;
	u64 address = g_ascii_strtoull(line, &rest, 16);

	if (!address || strnlen(rest, 4) < 4 || !strchr("TtWw", rest[1]))
		return;
	char *name = rest + 3;
	struct hs_extent extent = { address, address, name,
				    (rest[1] != 'T') << 8 | MIN(strspn(name, "_"), 255) };

	name[strcspn(name, "\t")] = 0;
	g_array_append_val(extents, extent);
}

static bool find(void *context, u64 address, struct hs_extent *symbol)
{
	const struct kallsyms *kallsyms = context;

	address -= kallsyms->shift;
	*symbol = hs_extents_find(kallsyms->extents, address);
	symbol->start += kallsyms->shift;
	symbol->end += kallsyms->shift;
	return symbol->name && address >= kallsyms->start && address < kallsyms->end;
}

static void destroy(void *context)
{
	struct kallsyms *kallsyms = context;

	g_array_unref(kallsyms->extents);
	g_free(kallsyms->text);
	g_free(kallsyms);
}

static struct kallsyms *read_unsettled(const char *path)
{
	struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);
	struct hs_err ignored;

	kallsyms->extents = hs_extents_new();
	hs_file_read(path, MAX_KALLSYMS_BYTES, &kallsyms->text, NULL, &ignored);
	for (char *rest = kallsyms->text; rest;)
		add_symbol(strsep(&rest, "\n"), kallsyms->extents);
	return kallsyms;
}

struct hs_kernel_symbols hs_kallsyms_read(void)
{
	struct kallsyms *kallsyms = read_unsettled("/proc/kallsyms");

	kallsyms->end = UINT64_MAX;
	hs_extents_settle(kallsyms->extents);
	return (struct hs_kernel_symbols){ kallsyms, find, destroy };
}

/* 0 if there is none. */
static u64 address_of(const GArray *extents, const char *name)
{
	for (u32 i = 0; i < extents->len; i++)
		if (!strcmp(g_array_index(extents, struct hs_extent, i).name, name))
			return g_array_index(extents, struct hs_extent, i).start;
	return 0;
}

/* Each boot moves the kernel's own code as a whole, but puts each module anywhere. */
struct hs_kernel_symbols hs_kallsyms_read_copy(const char *path, u64 kernel_start)
{
	struct kallsyms *kallsyms = read_unsettled(path);

	kallsyms->start =
		address_of(kallsyms->extents, "_text") ?: address_of(kallsyms->extents, "_stext");
	kallsyms->end = kallsyms->start ? address_of(kallsyms->extents, "_etext") : 0;
	kallsyms->shift = kernel_start - kallsyms->start;
	hs_extents_settle(kallsyms->extents);
	return (struct hs_kernel_symbols){ kallsyms, find, destroy };
}
