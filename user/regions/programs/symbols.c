#include "regions/programs/symbols.h"

#include "code/extents.h"
#include "regions/programs/program_file.h"
#include "tracee/markers/binary.h"
#include "tracee/remote.h"

struct hs_symbol_source {
	const char *root;
	GHashTable *binaries; /* by path; NULL for one that cannot be read */
	GMutex lock;
};

struct hs_symbol_source *hs_symbol_source_new(const char *root)
{
	struct hs_symbol_source *source = g_new0(struct hs_symbol_source, 1);

	source->root = root;
	source->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						 (GDestroyNotify)hs_binary_close);
	g_mutex_init(&source->lock);
	return source;
}

void hs_symbol_source_free(struct hs_symbol_source *source)
{
	if (!source)
		return;
	g_hash_table_unref(source->binaries);
	g_mutex_clear(&source->lock);
	g_free(source);
}

static const struct hs_binary *binary_at(struct hs_symbol_source *source, const char *path)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&source->lock);
	struct hs_binary *binary = NULL;
	struct hs_err ignored;

	if (g_hash_table_lookup_extended(source->binaries, path, NULL, (void **)&binary))
		return binary;
	if (g_path_is_absolute(path) && !hs_binary_open(source->root, path, &binary, &ignored)) {
		hs_binary_add_debug_symbols(binary);
		hs_extents_settle(binary->symbols);
	}
	g_hash_table_insert(source->binaries, g_strdup(path), binary);
	return binary;
}

GArray *hs_symbols_of_window(struct hs_symbol_source *source, const struct hs_window *window,
			     const GArray *mappings)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct hs_program_symbol));
	u64 named_to = 0, in_file;

	for (u32 block = 0, next = 0; block < window->blocks->len && next < mappings->len;) {
		const struct hs_remote_mapping *mapping =
			&g_array_index(mappings, struct hs_remote_mapping, next);
		u64 address = hs_window_block_at(window, block)->address;

		if (address >= mapping->end) {
			next++;
			continue;
		}
		block++;
		const struct hs_binary *binary = address >= MAX(mapping->start, named_to)
							 ? binary_at(source, mapping->path)
							 : NULL;

		if (!binary ||
		    !hs_binary_address(binary, address - mapping->start + mapping->offset,
				       &in_file))
			continue;
		struct hs_extent function = hs_extents_find(binary->symbols, in_file);
		struct hs_program_symbol symbol = { function.start + address - in_file,
						    function.end - function.start, function.name };

		if (!symbol.name)
			continue;
		g_array_append_val(symbols, symbol);
		named_to = symbol.address + symbol.size;
	}
	return symbols;
}
